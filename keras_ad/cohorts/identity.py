"""Who is who. One person under two IDs would end up on both sides of a split."""

import re

import pandas as pd

# OAS1_0001, its scan OAS1_0001_MR2, and Clinica's sub-OASIS10001, once folded.
_OASIS_ID = re.compile(r"^(?:sub-)?oas(?:is)?([12])[_-]?(\d{4})(?:[_-]?mr\d)?$")


def folded(ids: pd.Series) -> pd.Series:
    return ids.str.casefold().str.replace(r"\s+", "", regex=True)


def person_key(subjects: pd.Series) -> pd.Series:
    """Equal for all spellings of one person's ID."""
    return folded(subjects).str.replace(_OASIS_ID, r"oas\1_\2", regex=True)


def one_spelling(subjects: pd.Series) -> pd.Series:
    """Each person's ID as the first of its spellings in alphabetical order."""
    ordered = subjects.str.strip().sort_values().drop_duplicates()
    first = ordered.set_axis(person_key(ordered))
    return person_key(subjects).map(first[~first.index.duplicated()]).astype("str")


def in_oasis1(rows: pd.DataFrame) -> pd.Series:
    by_id = person_key(rows["subject"]).str.fullmatch(r"oas1_\d{4}")
    return by_id | folded(rows["cohort"]).str.fullmatch(r"oas(is)?[_-]?1")


def natural_order(names: pd.Series) -> pd.Series:
    """Text that sorts ses-2 before ses-10."""
    return folded(names).str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
