"""Giving each scan the values of the visit that is nearest in time."""

from collections.abc import Sequence

import pandas as pd

from keras_ad.cohorts.tables.faults import FAULTS, combined, faults_of


def with_nearest(
    scans: pd.DataFrame, visits: pd.DataFrame, columns: Sequence[str], max_gap_days: float
) -> pd.DataFrame:
    """Add `columns` from the person's nearest visit that has any of them; of two, the earlier.

    Both tables have `subject` and `day`. The gap, visit minus scan, goes to a column named after
    the first: `cdr_gap` for `cdr`. Of visits on one day the first counts, so put the table that
    is trusted most on top. A scan inherits the faults of its visit, and of any that might have
    been chosen but for them.
    """
    visits = visits.reindex(columns=["subject", "day", *columns]).assign(
        **{FAULTS: faults_of(visits)}
    )
    chosen = _nearest(scans, visits.dropna(subset=list(columns), how="all"), max_gap_days)
    faults = combined(faults_of(scans), chosen[FAULTS])

    faulty = visits.dropna(subset=FAULTS)
    if not faulty.empty:
        rival = _nearest(scans, faulty, max_gap_days)
        farther = (rival["gap"].abs() > chosen["gap"].abs()).to_numpy()
        undated = faulty[faulty["day"].isna()].groupby("subject")[FAULTS].agg("\n".join)
        faults = combined(faults, rival[FAULTS].mask(farther))
        faults = combined(faults, scans["subject"].map(undated))

    values = {name: chosen[name].array for name in columns}
    gap = {f"{columns[0]}_gap": chosen["gap"].array}
    return scans.assign(**values, **gap, **{FAULTS: faults.array})


def _nearest(scans: pd.DataFrame, visits: pd.DataFrame, max_gap_days: float) -> pd.DataFrame:
    """For each scan, in order, a visit with its `gap`, or an empty row."""
    keys = {"subject": "str", "day": float}
    left = scans[list(keys)].reset_index(drop=True).dropna().astype(keys).sort_values("day")
    right = visits.dropna(subset=list(keys)).astype(keys).drop_duplicates(list(keys))
    both = pd.merge_asof(
        left,
        right.assign(gap=right["day"]).sort_values("day"),
        on="day",
        by="subject",
        direction="nearest",
        tolerance=float(max_gap_days),
    ).set_axis(left.index)
    return both.assign(gap=both["gap"] - both["day"]).reindex(range(len(scans)))
