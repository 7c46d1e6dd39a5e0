"""An AUC over people with DeLong's variance, and the paired difference of two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from keras_ad.evaluation.estimates import ALPHA, Estimate, TooFewPeople
from keras_ad.evaluation.paired import NO_SPREAD
from keras_ad.evaluation.predictions import as_arrays

LEAST_PER_CLASS = 2


@dataclass(frozen=True)
class Auc:
    """With more than two classes, the mean over each against the rest."""

    value: float
    influence: np.ndarray
    """How far each person moves the value. Its spread within the classes is DeLong's variance."""
    labels: np.ndarray
    """Each person's class, by its number."""
    subjects: pd.Index

    @classmethod
    def of(cls, predictions: pd.DataFrame, classes: Sequence[str]) -> "Auc":
        """The mean over the repeats. A person counts once, however often they were tested."""
        numbers, probabilities = as_arrays(predictions, classes)
        people, subjects = pd.factorize(predictions["subject"], sort=True)
        labels, total = np.zeros(len(subjects), int), np.zeros(len(subjects))
        labels[people] = numbers
        repeats, values = predictions["repeat"].to_numpy(), []
        for tested in repeats == np.unique(repeats)[:, None]:
            if len(set(numbers[tested])) == len(classes):
                value, influence = _with_influence(numbers[tested], probabilities[tested])
                values.append(value)
                total[people[tested]] += influence
        counts = np.bincount(labels, minlength=len(classes))
        if counts.min() < LEAST_PER_CLASS or not values:
            rarest = classes[int(counts.argmin())]
            raise TooFewPeople(f"Too few people of class {rarest} were tested.")
        return cls(float(np.mean(values)), total / len(values), labels, subjects)

    @classmethod
    def of_scores(cls, labels: pd.Series, scores: np.ndarray) -> "Auc":
        """From each person's class number, and `(people, classes)` scores."""
        value, influence = _with_influence(labels.to_numpy(int), scores)
        return cls(value, influence, labels.to_numpy(int), labels.index)

    @property
    def variance(self) -> float:
        return _variance(self.influence, self.labels)

    def estimate(self, alpha: float = ALPHA) -> Estimate:
        """Wilson's interval for as many trials as would have this variance: it holds up near 1."""
        value, z = self.value, stats.norm.isf(alpha / 2)
        # No AUC varies more than a share among the people of its smallest class.
        trials = np.bincount(self.labels).min()
        if (variance := self.variance) > NO_SPREAD:
            trials = max(trials, value * (1 - value) / variance)
        centre = (value + z**2 / 2 / trials) / (1 + z**2 / trials)
        half = z * np.sqrt(value * (1 - value) * trials + z**2 / 4) / (trials + z**2)
        return Estimate(value, (max(0.0, float(centre - half)), min(1.0, float(centre + half))))

    def p_above_chance(self) -> float:
        """One-sided, for cross-validated scores.

        Two people in different folds each shape the other's score, which can double the variance
        of the Mann-Whitney statistic.
        """
        members, people = np.bincount(self.labels), len(self.labels)
        variance = np.mean((people + 1) / (12 * members * (people - members))) / (len(members) - 1)
        return float(stats.norm.sf((self.value - 0.5) / np.sqrt(2 * variance)))


@dataclass(frozen=True)
class Difference(Estimate):
    first: float
    second: float
    p: float
    """Two-sided."""


def paired_difference(
    first: pd.DataFrame, second: pd.DataFrame, classes: Sequence[str], alpha: float = ALPHA
) -> Difference:
    """DeLong's test of two tables of predictions, on the people who are in both."""
    one, other = (
        Auc.of(table[table["subject"].isin(rival["subject"])], classes)
        for table, rival in ((first, second), (second, first))
    )
    gap = one.value - other.value
    error = np.sqrt(_variance(one.influence - other.influence, one.labels))
    half = float(stats.norm.isf(alpha / 2) * error)
    p = float(2 * stats.norm.sf(abs(gap) / max(error, NO_SPREAD)))
    interval = max(-1.0, gap - half), min(1.0, gap + half)
    return Difference(gap, interval, one.value, other.value, p)


def independent_difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval, from those of two groups of people."""
    gap = first.value - second.value
    below = np.hypot(first.value - first.interval[0], second.interval[1] - second.value)
    above = np.hypot(first.interval[1] - first.value, second.value - second.interval[0])
    return Estimate(gap, (float(gap - below), float(gap + above)))


def _with_influence(labels: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    values, influences = [], []
    for positive in range(scores.shape[1] == 2, scores.shape[1]):
        is_member, score = labels == positive, scores[:, positive]
        outranked = stats.rankdata(score)
        for side in (is_member, ~is_member):
            outranked[side] -= stats.rankdata(score[side])
        members, others = is_member.sum(), (~is_member).sum()
        # The share of the other side against which a person is ranked rightly.
        placements = np.where(is_member, outranked / others, 1 - outranked / members)
        values.append(placements[is_member].mean())
        influences.append((placements - values[-1]) / np.where(is_member, members, others))
    return float(np.mean(values)), np.mean(influences, axis=0)


def _variance(influence: np.ndarray, labels: np.ndarray) -> float:
    by_class = (influence[labels == number] for number in np.unique(labels))
    return float(sum(len(members) * members.var(ddof=1) for members in by_class))
