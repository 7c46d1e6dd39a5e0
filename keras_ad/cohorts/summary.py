"""A few lines that say how the scans found became the people of a manifest."""

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS
from keras_ad.cohorts.selection import Selection, people_by_cohort
from keras_ad.settings.people import People


def flow(excluded: pd.DataFrame, kept: pd.DataFrame) -> list[str]:
    found = pd.concat([excluded["subject"], kept["subject"]]).to_frame()
    lines = [f"Found {_size(found)}.", *_reasons(excluded), f"Kept {_size(kept)}."]
    # This is how a user learns that their "MMSE score" was not taken for mmse.
    if unknown := [name for name in kept if name not in COLUMNS]:
        lines.append(f"Columns that are kept but not used: {', '.join(unknown)}.")
    return lines


def class_counts(selection: Selection, people: People, with_reasons: bool = True) -> list[str]:
    if selection.rows.empty:
        return [f"Nobody can be trained on for {people.task}:", *_reasons(selection.excluded)]
    counts = people_by_cohort(selection.rows, people)
    return [
        f"People for {people.task}. {selection.rule}",
        *(
            f"  {cohort}: " + ", ".join(f"{count} {label}" for label, count in by_class.items())
            for cohort, by_class in counts.iterrows()
        ),
        *(_reasons(selection.excluded, "that train will leave out") if with_reasons else ()),
    ]


def reason_counts(excluded: pd.DataFrame) -> dict[str, int]:
    # What follows a colon is particular to one scan.
    return excluded["reason"].str.replace("(?s):.*", "", regex=True).value_counts().to_dict()


def _size(rows: pd.DataFrame) -> str:
    scans, people = len(rows), rows["subject"].nunique()
    return f"{scans} scan{'s' * (scans != 1)} of {people} {'person' if people == 1 else 'people'}"


def _reasons(excluded: pd.DataFrame, fate: str = "left out") -> list[str]:
    return [f"  {count} {fate}: {reason}" for reason, count in reason_counts(excluded).items()]
