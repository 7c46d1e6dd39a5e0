"""Whose slice a file is, by its path. A running number is never taken for a person."""

import os
import re
from collections.abc import Sequence

import pandas as pd

from keras_ad.cohorts.disk.folder_names import facts_table
from keras_ad.cohorts.disk.matching import shared_folder
from keras_ad.cohorts.identity import folded

# A cohort's ID, and then what tells the person's scans apart.
COHORT_IDS = (
    r"(OAS[12]_\d{4})(?:.*?_(MR\d))?",
    r"(OAS3\d{4})(?:.*?[-_](d\d{3,4}))?",
    r"(\d{3}_S_\d{4,5})(?:.*?[_/](I\d+))?",
    r"(AIBL_\d+)(?:.*?[_/](I\d+))?",
    r"(sub-[A-Za-z\d]+)(?:.*?[_/](ses-[A-Za-z\d]+))?",
)
CALLED_A_PERSON = r"(?i)(?<![a-z])((?:subj(?:ect)?|sub|patient|participant|person)[-_ ]?\d+)"
ENDING = r"(?i)\.(?:nii\.gz|\w+)$"
# Three views of a whole head are fewer. A folder with more is a class of an unknown name.
MOST_SLICES_OF_A_SCAN = 1000


def read_paths(files: Sequence[str], *, numbers_are_people: bool) -> pd.DataFrame:
    """By file: `path`, `stem`, `cdr`, `diagnosis`, and if they can be told `subject`, `slice_of`.

    `numbers_are_people` lets a folder such as 17 be a person even without a class above it.
    """
    shared = shared_folder(files)
    paths = pd.Series([file[len(shared) :].lstrip(os.sep) for file in files], files, dtype="str")
    parts = paths.str.rpartition(os.sep)
    slices = facts_table(parts[0].to_list(), files)
    slices = slices.assign(path=paths, stem=parts[2].str.replace(ENDING, "", regex=True))

    ids = _cohort_ids(paths)
    if ids["subject"].isna().all():
        guessed = pd.DataFrame({"subject": _people(slices, numbers_are_people)})
        ids = guessed.assign(visit=slices["visit"]) if guessed.notna().any(axis=None) else ids
    visits = (ids["subject"] + "_" + ids["visit"].fillna("")).str.rstrip("_")
    return slices.assign(subject=ids["subject"], slice_of=visits).drop(columns=["person", "visit"])


def _cohort_ids(paths: pd.Series) -> pd.DataFrame:
    ids = pd.DataFrame(index=paths.index, columns=["subject", "visit"], dtype="str")
    for pattern in COHORT_IDS:
        unknown = paths[ids["subject"].isna()]
        found = unknown.str.extract(re.compile(rf"(?<![A-Za-z\d]){pattern}(?!\d)"))
        ids = ids.fillna(found.set_axis(ids.columns, axis="columns"))
    return ids


def _people(slices: pd.DataFrame, numbers_are_people: bool) -> pd.Series:
    """From the folders' names or else the files', whichever behave like people's."""
    folders = slices["person"]
    # Without a class above it, a folder may be a class itself: Healthy and Sick, or 0 and 1.
    like_an_id = folders.str.contains(r"\d" if numbers_are_people else r"(?i)[a-z].*\d|\d.*[a-z]")
    folders = folders.where(slices["diagnosis"].notna() | like_an_id)
    for names in (slices["stem"].str.extract(CALLED_A_PERSON, expand=False), folders):
        if names.notna().any() and _behave_like_people(slices, folded(names)):
            return names
    return pd.Series(index=slices.index, dtype="str")


def _behave_like_people(slices: pd.DataFrame, names: pd.Series) -> bool:
    """A person has several slices, and a scan has one class. Running numbers have neither."""
    scans = slices.groupby([names, "visit"])
    sizes, in_two_classes = scans.size(), scans[["cdr", "diagnosis"]].nunique().gt(1)
    has_several = names.value_counts().median() > 1
    return (
        has_several and sizes.max() <= MOST_SLICES_OF_A_SCAN and not in_two_classes.any(axis=None)
    )
