"""Rows that cannot stand together in one manifest. The rows' index names their places."""

import os
from collections.abc import Iterator

import pandas as pd

from keras_ad.cohorts.identity import folded, person_key


def duplicate_problems(rows: pd.DataFrame) -> list[str]:
    return [*_people_in_two_cohorts(rows), *_repeated_scans(rows), *_shared_images(rows)]


def _people_in_two_cohorts(rows: pd.DataFrame) -> Iterator[str]:
    memberships = rows.assign(person=person_key(rows["subject"]))
    memberships = memberships.drop_duplicates(["person", "cohort"])
    for first, second in _repeats(memberships, memberships["person"]):
        yield (
            f"{second.name}, column subject: {second['subject']} of cohort {second['cohort']} is "
            f"also in cohort {first['cohort']} ({first.name}). Give different people different "
            "IDs, and one person one cohort."
        )


def _repeated_scans(rows: pd.DataFrame) -> Iterator[str]:
    for first, second in _repeats(rows, folded(rows["scan"])):
        yield (
            f"{second.name}: {second['scan']} is a duplicate of {first.name}. Remove one row of "
            f"{second['subject']} or, if these are two scans, tell them apart in the column scan "
            "or day."
        )


def _shared_images(rows: pd.DataFrame) -> Iterator[str]:
    if "image" not in rows:
        return
    scans = rows[rows["image"].notna() & ~folded(rows["scan"]).duplicated()]
    for first, second in _repeats(scans, scans["image"].map(_file_behind)):
        yield (
            f"{second.name}, column image: {second['image']} is given to {second['subject']}, a "
            f"duplicate of the image of {first['subject']} ({first.name}). Give each row its own "
            "file, or remove one row."
        )


def _file_behind(image: str) -> str:
    """The same for a link and its target, and for the two halves of an Analyze pair."""
    return os.path.realpath(image).removesuffix(".hdr").removesuffix(".img")


def _repeats(rows: pd.DataFrame, keys: pd.Series) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Each row whose key came before, after the first row that had the key."""
    first: dict[str, int] = {}
    for position, key in enumerate(keys):
        if first.setdefault(key, position) != position:
            yield rows.iloc[first[key]], rows.iloc[position]
