"""How alike two heads are, beyond what all heads share.

A pair is judged before witnesses: the scans of other people that are most like it. What they
explain is taken away, and the likeness is the correlation of what is left.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

SAME_HEAD = 0.35
THIRD_COPY = 0.5
SHORTLIST = 2
WITNESSES = 12
LEAST_WITNESSES = 3
# Among fewer, a high correlation could be chance.
LEAST_POINTS = 1000
POINTS_THAT_SHORTLIST = 2048
SCANS_RANKED = 256
ROWS_AT_ONCE = 256
LEVELLING = 2
TINY = 1e-6

Pair = tuple[int, int, float]


def closest_pairs(details: np.ndarray, subjects: pd.Series) -> Iterator[Pair]:
    """Each row of `details` with the closest few of other subjects, and their likeness."""
    if details.shape[1] < LEAST_POINTS:
        return
    people, _ = pd.factorize(subjects)
    nearest = list(_nearest(details[:, :POINTS_THAT_SHORTLIST], people))
    shortlist = {(min(a, b), max(a, b)) for a, near in enumerate(nearest) for b in near[:SHORTLIST]}
    for a, b in sorted(shortlist):
        others = np.union1d(nearest[a], nearest[b])
        others = others[~np.isin(people[others], people[[a, b]])]
        in_both = details[[a, b]].all(axis=0)
        if len(others) >= LEAST_WITNESSES and in_both.sum() >= LEAST_POINTS:
            scans = details[[a, b, *others]].compress(in_both, axis=1).astype(np.float32)
            yield int(a), int(b), _likeness(scans)


def _nearest(details: np.ndarray, people: np.ndarray) -> Iterator[np.ndarray]:
    """For each scan, the closest scan of each of the closest other people."""
    marks = _peculiar(details.astype(np.float32), details.mean(axis=0, dtype=np.float32))
    ranked = min(len(marks), SCANS_RANKED)
    for start in range(0, len(marks), ROWS_AT_ONCE):
        for own, distances in enumerate(-marks[start : start + ROWS_AT_ONCE] @ marks.T, start):
            distances[people == people[own]] = np.inf
            near = np.argpartition(distances, ranked - 1)[:ranked]
            near = near[np.argsort(distances[near])]
            _, firsts = np.unique(people[near], return_index=True)
            near = near[np.sort(firsts)]
            yield near[people[near] != people[own]][:WITNESSES]


def _likeness(scans: np.ndarray) -> float:
    """Of the first two, before the rest."""
    pair, witnesses = np.split(_peculiar(scans, scans[2:].mean(axis=0)), [2])
    # A third copy would explain the pair away.
    witnesses = witnesses[(witnesses @ pair.T).max(axis=1) < THIRD_COPY]
    if len(witnesses) < LEAST_WITNESSES:
        return 0.0
    shares = np.linalg.lstsq(witnesses @ witnesses.T, witnesses @ pair.T)[0]
    first, second = _unit(pair - shares.T @ witnesses)
    # Both were measured against the same few witnesses, which alone makes them this alike.
    by_chance = 1 / (len(witnesses) + 1)
    return float((first @ second - by_chance) / (1 - by_chance))


def _peculiar(details: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Unit vectors of what `usual` leaves unexplained."""
    left = details - np.outer(details @ usual / (usual @ usual + TINY), usual)
    # Levelled, so that no one place, such as wide ventricles, makes two people alike.
    return _unit(np.tanh(LEVELLING * left / (np.abs(left).mean(axis=1, keepdims=True) + TINY)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)
