"""Whose each DICOM series is. An anonymiser may have blanked PatientID, or given everyone one."""

from pathlib import Path

import pandas as pd

from keras_ad.cohorts.identity import folded
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR
from keras_ad.errors import InputError

PLACEHOLDER = r"[\W_0x]*|anon[a-z]*|unknown|none|null|removed|patient|subject|de-?identified|n/?a"
# An age in whole years gives the year of birth only roughly.
MOST_YEARS_APART = 2.5


def trusted_ids(series: pd.DataFrame) -> pd.Series:
    """PatientID, or NaN where it may stand for more than one person."""
    ids, keys = series["PatientID"], folded(series["PatientID"])
    doubtful = keys.str.fullmatch(PLACEHOLDER) | _contradict(series, keys)
    # One ID on every study in several people's folders: nobody brings a cohort of one.
    rest = series[~doubtful]
    if keys[~doubtful].nunique() == 1 and rest["person"].nunique() > 1 and not _is_one_study(rest):
        in_path = [name.casefold() in Path(at.casefold()).parts for at, name in ids.items()]
        doubtful |= ~pd.Series(in_path, series.index)
    return ids.mask(doubtful)


def people(series: pd.DataFrame) -> tuple[pd.Series, tuple[str, ...]]:
    """Each series' person, by PatientID or else by its folder; and a note if folders were used."""
    ids = trusted_ids(series)
    if ids.notna().all():
        return ids, ()
    folders = series["person"]
    if _is_one_study(series):
        # The folders of a single study are its series'.
        folders = pd.Series(ids.fillna(Path(series["folder"].min()).name).iloc[0], series.index)
    by_folder = ids.groupby(folders)
    known = by_folder.transform("first").where(by_folder.transform("nunique") == 1)
    subjects = ids.fillna(known).fillna(folders).astype("str")

    # A folder is one person's if it holds one study, or has one for each visit that it names.
    studies = series.groupby([subjects, "visit"])["StudyInstanceUID"].transform("nunique")
    unclear = ids.isna() & (subjects.isna() | (studies > 1) | _contradict(series, subjects))
    if unclear.any():
        raise InputError(
            *(
                f"{at}: its PatientID {name!r} is blank or may be shared, and its folders do not "
                "tell people apart. Give each person one folder, with one for each visit inside, "
                "as in p017/visit1; or write a table with the columns subject and image."
                for at, name in series.loc[unclear, "PatientID"].items()
            )
        )
    note = (
        f"{ids.isna().sum()} series have a PatientID that is blank or may be shared, so their "
        f"folder is taken as the person, such as {subjects[ids.isna()].iloc[0]}. If somebody has "
        "two such folders, they may land on both sides of a split: put their visits under one."
    )
    return subjects, (note,)


def _is_one_study(series: pd.DataFrame) -> bool:
    """The study's ID may be a constant too, but then the series' numbers repeat."""
    is_constant = series[["StudyInstanceUID", "StudyDate", "PatientSex"]].nunique().eq(1).all()
    return is_constant and series["SeriesNumber"].is_unique


def _contradict(series: pd.DataFrame, keys: pd.Series) -> pd.Series:
    """Whether the series with this one's key cannot all be one person's."""
    born = pd.to_numeric(series["PatientBirthDate"].str[:4], errors="coerce")
    implied = (series["day"] / DAYS_PER_YEAR - series["age"]).groupby(keys)
    return (
        (series["sex"].groupby(keys).transform("nunique") > 1)
        | (born.groupby(keys).transform("nunique") > 1)
        | (implied.transform("max") - implied.transform("min") > MOST_YEARS_APART)
    )
