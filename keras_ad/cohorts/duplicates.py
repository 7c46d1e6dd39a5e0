"""Rows that cannot stand together in one manifest. The rows' index names their places."""

import os
from collections.abc import Callable, Iterator
from functools import cache

import pandas as pd

from keras_ad.cohorts.identity import folded, person_key

Row = dict[str, str]


def duplicate_problems(rows: pd.DataFrame) -> list[str]:
    rows = rows.filter(["subject", "cohort", "scan", "image"]).assign(place=rows.index)
    names = folded(rows["scan"])
    return [
        *_people_in_two_cohorts(rows),
        *_repeated_scans(rows, names),
        *_shared_images(rows[~names.duplicated()]),
    ]


def _people_in_two_cohorts(rows: pd.DataFrame) -> Iterator[str]:
    if rows["cohort"].nunique() < 2:
        return
    memberships = rows.assign(person=person_key(rows["subject"]))
    memberships = memberships.drop_duplicates(["person", "cohort"])
    for first, second in _repeats(memberships, memberships["person"]):
        yield (
            f"{second['place']}, column subject: {second['subject']} of cohort {second['cohort']} "
            f"is also in cohort {first['cohort']} ({first['place']}). Give different people "
            "different IDs, and one person one cohort."
        )


def _repeated_scans(rows: pd.DataFrame, names: pd.Series) -> Iterator[str]:
    for first, second in _repeats(rows, names):
        yield (
            f"{second['place']}: {second['scan']} is a duplicate of {first['place']}. Remove one "
            f"row of {second['subject']} or, if these are two scans, tell them apart in the column "
            "scan or day."
        )


def _shared_images(rows: pd.DataFrame) -> Iterator[str]:
    if "image" not in rows:
        return
    scans, resolved = rows.dropna(subset="image"), _resolver()
    # The same for a link and its target, and for the two halves of an Analyze pair.
    files = scans["image"].map(lambda it: resolved(it).removesuffix(".hdr").removesuffix(".img"))
    for first, second in _repeats(scans, files):
        yield (
            f"{second['place']}, column image: {second['image']} is given to {second['subject']}, "
            f"a duplicate of the image of {first['subject']} ({first['place']}). Give each row its "
            "own file, or remove one row."
        )


def _resolver() -> Callable[[str], str]:
    """A `realpath` that looks at each folder once, however many files lie under it."""

    @cache
    def resolved(path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):  # noqa: PTH114 (text is quicker)
            return os.path.realpath(path)
        return os.path.join(resolved(folder), name)  # noqa: PTH118

    return resolved


def _repeats(rows: pd.DataFrame, keys: pd.Series) -> Iterator[tuple[Row, Row]]:
    """Each row whose key came before, after the first row that had the key."""
    involved = keys.duplicated(keep=False).to_numpy()
    first: dict[str, Row] = {}
    for key, row in zip(keys[involved], rows[involved].to_dict("records"), strict=True):
        if first.setdefault(key, row) is not row:
            yield first[key], row
