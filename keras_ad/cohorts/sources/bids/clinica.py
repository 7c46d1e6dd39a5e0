"""BIDS has no standard for clinical columns. These are Clinica's names and codes, or common."""

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.identity import cohort_by_id
from keras_ad.cohorts.sources.oasis3.diagnosis import from_text
from keras_ad.cohorts.tables.cells import Kind, Rating
from keras_ad.cohorts.tables.dates import Date
from keras_ad.cohorts.tables.table import Table

OTHER_NAMES = {
    "gender": "sex",
    "mms": "mmse",
    "cdr_global": "cdr",
    "sumbox": "cdr_sb",
    "education_level": "education",
}
NO_VALUE = r"-[14](?:\.0)?"  # In ADNI and AIBL.
OASIS3_SEXES = {"1": "M", "2": "F", "1.0": "M", "2.0": "F"}
# What BIDS allows and the manifest does not: ages capped for privacy, and a third sex.
AGE_CAP = r"^(\d+)\+$"
OTHER_SEX = r"(?i)o(?:ther)?"
OTHER_DEMENTIA = r"(?i)(?:bv)?ftd|ftld|dlb|lbd|vad|pdd|.*(?:frontotemporal|lewy|vascular dem).*"
# AIBL gives the year of birth alone. Its middle is never more than half a year off.
YEAR_ALONE = r"^/?(\d{4})(?:\.0)?$"

_MEASURES = {name: kind for name, kind in KINDS.items() if name != "day"}
_MEASURES |= {other: KINDS[name] for other, name in OTHER_NAMES.items() if name in KINDS}
_MEASURES |= {
    "age_bl": KINDS["age"],
    **dict.fromkeys(("apoe_gen1", "apoe_gen2"), Rating((2, 3, 4))),
}
_DATES = dict.fromkeys(("acq_time", "examination_date", "date_of_birth"), Date())
TSV_KINDS: dict[str, Kind] = {**_MEASURES, **_DATES, "day": KINDS["day"]}


def manifest_values(table: Table, subjects: pd.Series) -> pd.DataFrame:
    """The rows under the manifest's names, with their `FAULTS`. Dates are in days."""
    table = table.named([*TSV_KINDS, *OTHER_NAMES])
    cohorts = cohort_by_id(subjects)
    cells = _decoded(table.cells, cohorts)
    if "diagnosis" in cells:
        other = cells["diagnosis"].str.fullmatch(OTHER_DEMENTIA)
        cells["diagnosis"] = cells["diagnosis"].mask(other)
        _fill(cells, "other_dementia", pd.Series("yes", cells.index).where(other))
    rows = Table(cells, table.headings).checked(_kinds(cells, cohorts))

    for other_name in rows.columns.intersection(list(OTHER_NAMES)):
        _fill(rows, OTHER_NAMES[other_name], rows.pop(other_name))
    if {"apoe_gen1", "apoe_gen2"} <= set(rows):
        first, second = (rows.pop(f"apoe_gen{n}").map({2: "2", 3: "3", 4: "4"}) for n in (1, 2))
        _fill(rows, "apoe", KINDS["apoe"].parse(first.astype("str") + second.astype("str")))
    if "cdr" in rows and "diagnosis" in rows:
        # OASIS-1 has no diagnosis. Clinica makes one from CDR, and calls the unrated CN.
        rows["diagnosis"] = rows["diagnosis"].mask(cohorts == "OASIS-1")
    if "dx1" in rows:
        stated = from_text(rows["dx1"])
        _fill(rows, "diagnosis", stated["diagnosis"])
        _fill(rows, "other_dementia", stated["other_dementia"].replace("no", None))
    return rows


def _kinds(cells: pd.DataFrame, cohorts: pd.Series) -> dict[str, Kind]:
    """Clinica copies AIBL's dates as they are, with the month first."""
    if "examination_date" not in cells:
        return TSV_KINDS
    only_aibl = cohorts[cells["examination_date"].str.contains("/")].eq("AIBL").all()
    return TSV_KINDS | {"examination_date": Date(month_first=bool(only_aibl))}


def _decoded(cells: pd.DataFrame, cohorts: pd.Series) -> pd.DataFrame:
    cells = cells.copy()
    if (has_codes := cohorts.isin(["ADNI", "AIBL"])).any():
        for name in cells.columns.intersection([*_MEASURES, *_DATES]):
            cells[name] = cells[name].mask(has_codes & cells[name].str.fullmatch(NO_VALUE))
    for name in cells.columns.intersection(["age", "age_bl"]):
        cells[name] = cells[name].str.replace(AGE_CAP, r"\1", regex=True)
    for name in cells.columns.intersection(["sex", "gender"]):
        sex = cells[name].mask(cells[name].str.fullmatch(OTHER_SEX))
        cells[name] = sex.mask(cohorts == "OASIS-3", sex.replace(OASIS3_SEXES))
    if "apoe" in cells:
        cells["apoe"] = cells["apoe"].str.removesuffix(".0")
    if "date_of_birth" in cells:
        cells["date_of_birth"] = cells["date_of_birth"].str.replace(
            YEAR_ALONE, r"\1-07-01", regex=True
        )
    return cells


def _fill(rows: pd.DataFrame, name: str, values: pd.Series) -> None:
    rows[name] = rows[name].fillna(values) if name in rows else values
