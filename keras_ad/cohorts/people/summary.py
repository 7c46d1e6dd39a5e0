"""A few lines that say how the scans found became the people of a manifest."""

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS
from keras_ad.cohorts.people.demographics import demographics
from keras_ad.cohorts.people.selection import Selection
from keras_ad.settings.people import People


def flow(excluded: pd.DataFrame, kept: pd.DataFrame) -> list[str]:
    found = pd.concat([excluded["subject"], kept["subject"]]).to_frame()
    unit = "row" if "slice_of" in kept else "scan"
    lines = [f"Found {_size(found, unit)}.", *_reasons(excluded), f"Kept {_size(kept, unit)}."]
    if "slice_of" in kept:
        slices = kept["slice_of"].dropna()
        lines.append(f"  {len(slices)} are 2D slices, from {slices.nunique()} scans.")
    # This is how a user learns that their "MMSE score" was not taken for mmse.
    if unknown := [name for name in kept if name not in COLUMNS]:
        lines.append(
            f"Other columns, kept but not used unless you name them: {', '.join(unknown)}."
        )
    return lines


def class_counts(selection: Selection, people: People, with_reasons: bool = True) -> list[str]:
    if selection.rows.empty:
        return [f"Nobody can be trained on for {people.question}:", *_reasons(selection.excluded)]
    return [
        f"People for {people.question}. {selection.rule}",
        *(_reasons(selection.excluded, "that train will leave out") if with_reasons else ()),
        pd.DataFrame(demographics(selection)).to_string(index=False),
    ]


def reason_counts(excluded: pd.DataFrame) -> dict[str, int]:
    # What follows a colon is particular to one scan.
    return excluded["reason"].str.replace("(?s):.*", "", regex=True).value_counts().to_dict()


def _size(rows: pd.DataFrame, unit: str) -> str:
    scans, people = len(rows), rows["subject"].nunique()
    return f"{scans} {unit}{'s' * (scans != 1)} of {people} {'person' if people == 1 else 'people'}"


def _reasons(excluded: pd.DataFrame, fate: str = "left out") -> list[str]:
    return [f"  {count} {fate}: {reason}" for reason, count in reason_counts(excluded).items()]
