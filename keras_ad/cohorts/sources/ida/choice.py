"""One T1 for each visit, and a reason for each other image."""

from collections.abc import Callable

import pandas as pd

from keras_ad.cohorts.sources.ida.visits import visit_numbers
from keras_ad.cohorts.tables.faults import FAULTS, faults_of
from keras_ad.errors import InputError

# From scans to columns to sort them by, the weightiest first. Lower is better.
Ranking = Callable[[pd.DataFrame], list[pd.Series]]


def choose_t1s(
    series: pd.DataFrame, ranking: Ranking, failed: pd.Series | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The chosen, and the others with their `reason`. A scan on disk beats any that is not."""
    undated = series["t1"] & series["subject"].notna() & series["day"].isna()
    if problems := faults_of(series[undated]).dropna().to_list():
        raise InputError(*problems)
    reason = _unusable(series, failed)
    scans = series[reason.isna()]
    if scans.empty:
        raise InputError(
            f"{series.index[0]}: {reason.iloc[0]}. None of the study's {len(series)} images is a "
            "usable T1. Add MPRAGE or IR-SPGR scans in their folders, or a list of them."
        )
    ranks = [scans["image"].isna(), *ranking(scans), scans["series_number"], scans["image_number"]]
    order = pd.concat([*ranks, scans["key"]], axis=1, ignore_index=True)
    scans = scans.loc[order.sort_values(list(order.columns)).index]
    best = scans.groupby(visit_numbers(scans))["key"].transform("first")
    reason = reason.fillna(("another T1 of the visit: " + best + " is used")[best != scans["key"]])
    others = series.drop(columns=FAULTS).assign(reason=reason).dropna(subset="reason")
    return series[reason.isna()], others


def _unusable(series: pd.DataFrame, failed: pd.Series | None) -> pd.Series:
    reason = pd.Series(index=series.index, dtype="str").case_when(
        [
            (series["subject"].isna(), "not a participant"),
            (~series["t1"], "not a T1: " + series["description"].fillna("no description")),
            (
                series["day"].isna(),
                "no scan date: keep the archive's folders, or add an image list",
            ),
        ]
    )
    return reason if failed is None else reason.fillna(failed)
