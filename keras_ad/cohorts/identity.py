"""Who is who. One person under two IDs would end up on both sides of a split."""

import re

import pandas as pd

from keras_ad.cohorts.tables.distinct import on_distinct

# A folded ID as its cohort or Clinica spells it, and the key that all its spellings share.
_SPELLINGS = (
    (re.compile(r"(?:sub-)?oas(?:is)?([123])[_-]?(\d{4})(?:[_-]?mr\d)?"), "oas{}_{}"),
    (re.compile(r"(?:sub-)?(?:adni[_-]?)?(\d{3})[_-]?s[_-]?(\d{4,5})"), "{}_s_{}"),
    (re.compile(r"(?:sub-)?aibl[_-]?0*(\d+)"), "aibl_{}"),
)


def folded(ids: pd.Series) -> pd.Series:
    return ids.str.normalize("NFKC").str.casefold().str.replace(r"\s+", "", regex=True)


def person_key(subjects: pd.Series) -> pd.Series:
    """Equal for all spellings of one person's ID."""
    return on_distinct(lambda ids: folded(ids).map(_key), subjects).astype("str")


def with_one_spelling(rows: pd.DataFrame) -> pd.DataFrame:
    """Each person and each cohort under one name."""
    return rows.assign(
        subject=_commonest(rows["subject"], person_key(rows["subject"])),
        cohort=_commonest(rows["cohort"], folded(rows["cohort"])),
    )


def oasis_release(rows: pd.DataFrame) -> pd.Series:
    """OASIS-1, OASIS-2 or OASIS-3, by the ID or else by the cohort's name; otherwise NaN."""
    by_id = person_key(rows["subject"]).str.extract(r"^oas([123])_\d{4}$", expand=False)
    by_name = folded(rows["cohort"]).str.extract(r"^oas(?:is)?[_-]?([123])$", expand=False)
    return "OASIS-" + by_id.fillna(by_name)


def natural_order(names: pd.Series) -> pd.Series:
    """Text that sorts ses-2 before ses-10."""
    return folded(names).str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)


def _key(name: str) -> str:
    for spelling, key in _SPELLINGS:
        if match := spelling.fullmatch(name):
            return key.format(*match.groups())
    return name


def _commonest(names: pd.Series, keys: pd.Series) -> pd.Series:
    """For each key its commonest name; of equally common ones, the first in the alphabet."""
    pairs = pd.DataFrame({"key": keys.to_numpy(), "name": names.str.strip().to_numpy()})
    counts = pairs.value_counts().reset_index()
    best = counts.sort_values(["count", "name"], ascending=[False, True]).drop_duplicates("key")
    return keys.map(best.set_index("key")["name"]).astype("str")
