import random

import pandas as pd
import pytest

from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.nearest import with_nearest

MAX_GAP = 6


def invented(seed):
    """So few people and days that ties, repeats and gaps at the limit are common."""
    generator = random.Random(seed)

    def when():
        return {"subject": generator.choice("abcd"), "day": generator.choice([*range(25), None])}

    scans, visits = [when() for _ in range(20)], []
    for number in range(generator.choice([1, 10, 40])):
        visit = when() | {"cdr": generator.choice([number, number, None]), FAULTS: None}
        if generator.random() < 0.15:
            visit |= {"cdr": None, FAULTS: f"fault {number}"}
        visits.append(visit)
    return scans, visits


def by_brute_force(scan, visits):
    """The value and gap, and the faults of every visit that could have been chosen instead."""
    theirs = [visit for visit in visits if visit["subject"] == scan["subject"]]
    undated = {visit[FAULTS] for visit in theirs if visit["day"] is None}
    gaps = [
        (visit["day"] - scan["day"], visit)
        for visit in theirs
        if None not in (visit["day"], scan["day"]) and abs(visit["day"] - scan["day"]) <= MAX_GAP
    ]
    gaps.sort(key=lambda pair: (abs(pair[0]), pair[0]))
    gap, value = next(((g, v["cdr"]) for g, v in gaps if v["cdr"] is not None), (None, None))
    rivals = {visit[FAULTS] for g, visit in gaps if gap is None or abs(g) <= abs(gap)}
    return value, gap, (undated | rivals) - {None}


@pytest.mark.parametrize("seed", range(30))
def test_against_brute_force(seed):
    scans, visits = invented(seed)
    rows = pd.DataFrame(scans, index=["one place"] * len(scans))
    joined = with_nearest(rows, pd.DataFrame(visits), ["cdr"], MAX_GAP)
    found = joined[["cdr", "cdr_gap", FAULTS]].astype(object)
    for scan, (value, gap, faults) in zip(
        scans, found.where(found.notna(), None).values, strict=True
    ):
        *expected, possible = by_brute_force(scan, visits)
        assert [value, gap] == expected
        assert bool(faults) == bool(possible)
        assert set((faults or "").splitlines()) <= possible


def test_nothing_to_join_leaves_empty_columns():
    scans = pd.DataFrame({"subject": ["a"], "day": [0.0]})
    assert with_nearest(scans, scans[:0], ["cdr"], 9)[["cdr", "cdr_gap"]].isna().all(axis=None)
    assert with_nearest(scans[:0], scans.assign(cdr=1), ["cdr"], 9).empty
