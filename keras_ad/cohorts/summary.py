"""A few lines that say how the scans found became the people of a manifest."""

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS
from keras_ad.cohorts.selection import Selection
from keras_ad.settings.people import People


def flow(excluded: pd.DataFrame, kept: pd.DataFrame) -> list[str]:
    found = pd.concat([excluded["subject"], kept["subject"]]).to_frame()
    lines = [f"Found {_size(found)}.", *_reasons(excluded), f"Kept {_size(kept)}."]
    # This is how a user learns that their "MMSE score" was not taken for mmse.
    if unknown := [name for name in kept if name not in COLUMNS]:
        lines.append(f"Columns that are kept but not used: {', '.join(unknown)}.")
    return lines


def class_counts(selection: Selection, people: People) -> list[str]:
    members = selection.rows.drop_duplicates("subject")
    if members.empty:
        return [f"Nobody can be trained on for {people.task}:", *_reasons(selection.excluded)]
    counts = pd.crosstab(members["cohort"], members["label"])
    counts = counts.reindex(columns=people.classes, fill_value=0)
    return [
        f"People for {people.task}. {selection.rule}",
        *(
            f"  {cohort}: " + ", ".join(f"{count} {label}" for label, count in by_class.items())
            for cohort, by_class in counts.iterrows()
        ),
        *_reasons(selection.excluded, "that train will leave out"),
    ]


def _size(rows: pd.DataFrame) -> str:
    scans, people = len(rows), rows["subject"].nunique()
    return f"{scans} scan{'s' * (scans != 1)} of {people} {'person' if people == 1 else 'people'}"


def _reasons(excluded: pd.DataFrame, fate: str = "left out") -> list[str]:
    # What follows a colon is particular to one scan.
    counts = excluded["reason"].str.replace(":.*", "", regex=True).value_counts()
    return [f"  {count} {fate}: {reason}" for reason, count in counts.items()]
