"""Giving each scan its person's values, or those of the visit that is nearest in time."""

from collections.abc import Sequence

import pandas as pd

from keras_ad.cohorts.tables.faults import FAULTS, faults_by, faults_of, with_faults


def with_person(scans: pd.DataFrame, facts: pd.DataFrame) -> pd.DataFrame:
    """Add the first value that the person has in each column. It replaces one that is there."""
    people = facts.drop(columns=FAULTS).groupby("subject").first()
    values = people.reindex(scans["subject"]).set_axis(scans.index)
    for name in values.columns.intersection(scans.columns):
        values[name] = values[name].where(values[name].notna(), scans[name])
    return with_faults(scans.assign(**values), scans["subject"].map(faults_by(facts, "subject")))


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
    scans = with_faults(scans, chosen[FAULTS])

    faulty = visits.dropna(subset=FAULTS)
    if not faulty.empty:
        rival = _nearest(scans, faulty, max_gap_days)
        farther = (rival["gap"].abs() > chosen["gap"].abs()).to_numpy()
        undated = faults_by(faulty[faulty["day"].isna()], "subject")
        scans = with_faults(scans, rival[FAULTS].mask(farther))
        scans = with_faults(scans, scans["subject"].map(undated))

    values = {name: chosen[name].array for name in columns}
    gap = {f"{columns[0]}_gap": chosen["gap"].array}
    return scans.assign(**values, **gap)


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
