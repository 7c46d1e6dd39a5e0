"""Who is who. One person under two IDs would end up on both sides of a split."""

import re

import pandas as pd

from keras_ad.cohorts.tables.distinct import on_distinct

# A folded ID as its cohort or Clinica spells it, the key that all its spellings share, the cohort.
_SPELLINGS = (
    (re.compile(r"(?:sub-)?oas(?:is)?([123])[_-]?(\d{4})(?:[_-]?mr\d)?"), "oas{}_{}", "OASIS-{}"),
    (re.compile(r"(?:sub-)?(?:adni[_-]?)?(\d{3})[_-]?s[_-]?(\d{4,5})"), "{}_s_{}", "ADNI"),
    (re.compile(r"(?:sub-)?aibl[_-]?0*(\d+)"), "aibl_{}", "AIBL"),
)


def folded(ids: pd.Series) -> pd.Series:
    return ids.str.normalize("NFKC").str.casefold().str.replace(r"\s+", "", regex=True)


def person_key(subjects: pd.Series) -> pd.Series:
    """Equal for all spellings of one person's ID."""
    return on_distinct(_identified, subjects)["key"].rename(subjects.name)


def cohort_by_id(subjects: pd.Series) -> pd.Series:
    """The public cohort that each ID comes from, or NaN."""
    return on_distinct(_identified, subjects)["cohort"]


def with_one_spelling(rows: pd.DataFrame) -> pd.DataFrame:
    """Each person and each cohort under one name."""
    return rows.assign(
        subject=_commonest(rows["subject"], person_key(rows["subject"])),
        cohort=_commonest(rows["cohort"], folded(rows["cohort"])),
    )


def oasis_release(rows: pd.DataFrame) -> pd.Series:
    """OASIS-1, OASIS-2 or OASIS-3, by the ID or else by the cohort's name; otherwise NaN."""
    by_id = cohort_by_id(rows["subject"]).str.extract(r"^OASIS-(\d)$", expand=False)
    by_name = folded(rows["cohort"]).str.extract(r"^oas(?:is)?[_-]?([123])$", expand=False)
    return "OASIS-" + by_id.fillna(by_name)


def natural_order(names: pd.Series) -> pd.Series:
    """Text that sorts ses-2 before ses-10."""
    return folded(names).str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)


def _identified(ids: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(map(_key_and_cohort, folded(ids)), columns=["key", "cohort"], dtype="str")


def _key_and_cohort(name: str) -> tuple[str, str | None]:
    for spelling, key, cohort in _SPELLINGS:
        if match := spelling.fullmatch(name):
            return key.format(*match.groups()), cohort.format(match[1])
    return name, None


def _commonest(names: pd.Series, keys: pd.Series) -> pd.Series:
    """For each key its commonest name; of equally common ones, the first in the alphabet."""
    pairs = pd.DataFrame({"key": keys.to_numpy(), "name": names.str.strip().to_numpy()})
    counts = pairs.value_counts().reset_index()
    best = counts.sort_values(["count", "name"], ascending=[False, True]).drop_duplicates("key")
    return keys.map(best.set_index("key")["name"]).astype("str")
