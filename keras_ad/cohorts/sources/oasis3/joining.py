"""Giving each OASIS-3 session what the tables say of that person at that time."""

from collections.abc import Sequence

import pandas as pd

from keras_ad.cohorts.columns import VOLUME_LIMITS
from keras_ad.cohorts.sources.derived import without_impossible
from keras_ad.cohorts.sources.oasis3 import forms
from keras_ad.cohorts.sources.oasis3.diagnosis import DIAGNOSIS
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.nearest import with_nearest, with_person

# Where forms overlap, the one that is trusted most comes first.
RATED = (forms.RATINGS, forms.ADRC)
PERSONAL = (forms.DEMOGRAPHICS, forms.SUBJECTS, *RATED)
CONSTANTS = ["age_at_entry", "sex", "apoe", "education"]


def with_forms(scans: pd.DataFrame, tables: forms.Tables, max_gap_days: int) -> pd.DataFrame:
    scans = _with_constants(scans, tables)
    if not (visits := _stacked(tables, RATED)).empty:
        for name in ("mmse", "cdr", "cdr_sb"):
            scans = with_nearest(scans, visits, [name], max_gap_days)
    if forms.FAQ in tables:
        scans = with_nearest(scans, tables[forms.FAQ], ["faq"], max_gap_days)
    scans = _with_diagnosis(scans, tables, max_gap_days)

    of_the_session = {
        forms.VOLUMES: [*VOLUME_LIMITS, "volumes_source"],
        forms.SCANNERS: ["field_strength", "manufacturer"],
    }
    for form, names in of_the_session.items():
        if form in tables:
            scans = with_nearest(scans, tables[form], names, 0).drop(columns=f"{names[0]}_gap")
    return scans


def _stacked(tables: forms.Tables, wanted: Sequence[forms.Form]) -> pd.DataFrame:
    present = [tables[form] for form in wanted if form in tables]
    return pd.concat(present, ignore_index=True) if present else pd.DataFrame()


def _with_constants(scans: pd.DataFrame, tables: forms.Tables) -> pd.DataFrame:
    # A wrong score at one visit must not stop the person's other visits.
    facts = {form: rows.drop(columns=[FAULTS] * form.is_dated) for form, rows in tables.items()}
    known = _stacked(facts, PERSONAL).reindex(columns=["subject", *CONSTANTS, FAULTS])
    scans = with_person(scans, known)
    age = (scans.pop("age_at_entry") + scans["day"] / DAYS_PER_YEAR).round(2)
    scans["age"] = age.where(age.notna(), scans.get("age"))
    return without_impossible(scans, "the age at entry and the days since")


def _with_diagnosis(scans: pd.DataFrame, tables: forms.Tables, max_gap_days: int) -> pd.DataFrame:
    """Form D1 knows MCI, and so comes before dx1; but either may name another dementia."""
    visits = _stacked(tables, (forms.DIAGNOSES, *RATED))
    if visits.empty:
        return scans
    scans = with_nearest(scans, visits, DIAGNOSIS, max_gap_days)
    other = scans["other_dementia"] == "yes"
    if forms.DIAGNOSES in tables:
        for opinion in (tables[forms.DIAGNOSES], _stacked(tables, RATED)):
            if not opinion.empty:
                nearest = with_nearest(scans[["subject", "day"]], opinion, DIAGNOSIS, max_gap_days)
                other |= nearest["other_dementia"] == "yes"
    return scans.assign(
        diagnosis=scans["diagnosis"].mask(other),
        other_dementia=pd.Series("yes", scans.index).where(other),
    )
