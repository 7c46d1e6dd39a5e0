"""Scores and diagnoses: each table is joined on its own, by the nearest date."""

import pandas as pd

from keras_ad.cohorts.sources.adni.forms import ADNIMERGE, DXSUM, FAQ
from keras_ad.cohorts.sources.ida.delivery import Delivery
from keras_ad.cohorts.sources.ida.forms import CDR, MMSE, REGISTRY, Form
from keras_ad.cohorts.sources.ida.scores import cdr_scores, mmse_scores
from keras_ad.cohorts.sources.ida.visits import LONGEST_VISIT_DAYS, apart_from, with_visit_dates
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.nearest import with_nearest

VISIT_FORMS = (ADNIMERGE, DXSUM, CDR, MMSE, FAQ)
Visits = dict[Form, pd.DataFrame]


def dated_visits(delivery: Delivery) -> Visits:
    calendars = [delivery.tables[form] for form in (REGISTRY, *VISIT_FORMS)]
    return {form: with_visit_dates(delivery.tables[form], calendars) for form in VISIT_FORMS}


def with_phase(scans: pd.DataFrame, visits: Visits, max_gap_days: int) -> pd.DataFrame:
    phases = pd.concat(rows[["subject", "day", "phase"]] for rows in visits.values())
    nearest = with_nearest(scans[["subject", "day"]], phases, ["phase"], max_gap_days)
    return scans.assign(phase=scans["phase"].fillna(nearest["phase"]))


def with_scores(scans: pd.DataFrame, visits: Visits, max_gap_days: int) -> pd.DataFrame:
    merged = _with_diagnosis(visits[ADNIMERGE], visits[ADNIMERGE]["dx"], other_cause=False)
    merged = merged.rename(columns={"cdrsb": "cdr_sb"}).assign(cdr=float("nan"))
    cdr = cdr_scores(visits[CDR])
    for columns, own in (
        (["mmse"], mmse_scores(visits[MMSE])),
        (["cdr"], cdr),
        (["cdr_sb"], cdr),
        (["faq"], visits[FAQ].rename(columns={"faqtotal": "faq"})),
        (["diagnosis", "other_dementia"], _diagnoses(visits[DXSUM])),
    ):
        # ADNIMERGE only fills in visits that the table lacks: it files the screening scores
        # under the date of the baseline, and does not know the cause of a dementia.
        rated = own.dropna(subset=columns, how="all")
        others = apart_from(merged, rated, LONGEST_VISIT_DAYS)
        both = pd.concat(rows[["subject", "day", *columns, FAULTS]] for rows in (own, others))
        scans = with_nearest(scans, both, columns, max_gap_days)
    return scans


def _diagnoses(dxsum: pd.DataFrame) -> pd.DataFrame:
    stage = dxsum["diagnosis"].fillna(dxsum["dxchange"]).fillna(dxsum["dxcurren"])
    # ADNI1 has a flag for each cause, and later phases one column.
    flagged_other = (dxsum["dxad"] == "no") | ((dxsum["dxothdem"] == "yes") & dxsum["dxad"].isna())
    other_cause = (dxsum["dxddue"] == "other") | (dxsum["dxddue"].isna() & flagged_other)
    return _with_diagnosis(dxsum, stage, other_cause)


def _with_diagnosis(
    rows: pd.DataFrame, stage: pd.Series, other_cause: pd.Series | bool
) -> pd.DataFrame:
    """Dementia counts as AD unless another cause is recorded."""
    other = (stage == "Dementia") & other_cause
    diagnosis = stage.map({"CN": "CN", "MCI": "MCI", "Dementia": "AD"}).astype("str")
    return rows.assign(
        diagnosis=diagnosis.mask(other), other_dementia=other.map({True: "yes"}).astype("str")
    )
