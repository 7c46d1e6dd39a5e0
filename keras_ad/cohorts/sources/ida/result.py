"""From the readers' working columns to the manifest's, under the study's own IDs."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.derived import without_impossible
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.ida.delivery import Delivery
from keras_ad.cohorts.sources.ida.visits import clinical_visits
from keras_ad.cohorts.tables.dates import EPOCH
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.errors import InputError


def visits_without_images(delivery: Delivery, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The rows of a study that came as tables alone, with the columns that scans would have."""
    visits = clinical_visits(tables)
    if visits.empty:
        raise InputError(
            f"{delivery.notes[0]} No visit has a date. Add the table of diagnoses or of CDR, with "
            "the table REGISTRY if its dates are blank."
        )
    dates = (EPOCH + pd.to_timedelta(visits["day"], unit="D")).dt.strftime("%Y-%m-%d")
    return pd.concat([delivery.series, visits.assign(key=dates.astype("str"))])


def as_found(
    delivery: Delivery,
    rows: pd.DataFrame,
    left_out: pd.DataFrame,
    named: Callable[[pd.Series], pd.Series],
    notes: Sequence[str],
) -> Found:
    """`named` turns RIDs into subjects. `left_out` are series, each with its `reason`."""
    tables = (table for form, table in delivery.tables.items() if form.by_person)
    rids = pd.concat(table["subject"] for table in tables).drop_duplicates()
    unseen = named(rids[~rids.isin(rows["subject"]) & ~rids.isin(left_out["subject"])])
    lacking = "no dated visit" if delivery.series.empty else "no image on disk or in a list"
    excluded = [
        exclusions(_with_ids(left_out, named), left_out["reason"]),
        exclusions(pd.DataFrame({"subject": unseen, "scan": unseen}), lacking),
    ]
    rows = _with_ids(rows, named).assign(cohort=delivery.study.name, age=rows["age"].round(2))
    rows = without_impossible(rows, "the dates of birth and of the visit")
    filled = [name for name in COLUMNS if name in rows and rows[name].notna().any()]
    return Found(
        rows[[*filled, FAULTS]],
        excluded=pd.concat(excluded, ignore_index=True),
        notes=(*delivery.notes, *notes),
    )


def _with_ids(rows: pd.DataFrame, named: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    subject = named(rows["subject"]).fillna(rows["id"])
    return rows.assign(subject=subject, scan=subject + "_" + rows["key"])
