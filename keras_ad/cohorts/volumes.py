"""Whose volumes a run uses: FreeSurfer's, or the user's, if everyone has them; otherwise ours."""

import pandas as pd

from keras_ad.cohorts.columns import PAPER_VOLUMES, VOLUMES

MEASUREMENTS = [*VOLUMES, "volumes_source"]
# `preprocess` moves a manifest's own volumes to these columns when it fills in ours.
GIVEN = "given_"
# It puts ours in these when the manifest keeps its own.
MEASURED = "measured_"
UNKNOWN = "unknown in "


def methods(rows: pd.DataFrame) -> pd.Series:
    """What measured each row. Cohorts that do not say are not taken to have done alike."""
    known = rows.reindex(columns=["volumes_source", "cohort"]).astype("str")
    return known["volumes_source"].fillna(UNKNOWN + known["cohort"].fillna(""))


def has_all_volumes(rows: pd.DataFrame) -> bool:
    """Whether everyone has all twelve, from one method."""
    complete = rows.reindex(columns=list(PAPER_VOLUMES)).notna().all(axis=None)
    return bool(complete) and methods(rows).nunique() == 1


def with_preferred_volumes(rows: pd.DataFrame) -> pd.DataFrame:
    """Given volumes that were short for a whole manifest may be complete for one run's people."""
    given = rows.reindex(columns=[GIVEN + name for name in MEASUREMENTS]).set_axis(
        MEASUREMENTS, axis="columns"
    )
    theirs = rows.assign(
        **given[list(VOLUMES)].astype(float), volumes_source=given["volumes_source"]
    )
    return theirs.drop(columns="icv_source", errors="ignore") if has_all_volumes(theirs) else rows
