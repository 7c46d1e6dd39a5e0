"""Whether people who are given a probability have the class that often."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from keras_ad.evaluation.estimates import Estimate

DRAWS = 999
PEOPLE_FOR_TEN_BINS = 200
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Calibration:
    labels: np.ndarray
    """Each person's class, by its number."""
    probabilities: np.ndarray

    @property
    def bins(self) -> int:
        return 10 if len(self.labels) >= PEOPLE_FOR_TEN_BINS else 5

    def at_class_shares(self) -> "Calibration":
        """From probabilities that assume equally common classes to the shares of these people."""
        weighted = self.probabilities * self._outcomes(self.labels).mean(0)
        return Calibration(self.labels, weighted / weighted.sum(1, keepdims=True))

    def log_loss(self) -> float:
        given = self.probabilities[self._outcomes(self.labels)]
        return float(-np.log(given.clip(LEAST_PROBABILITY)).mean())

    def error(self, seed: int) -> Estimate:
        """The expected calibration error, as a mean over the classes, with a bootstrap."""
        people, misses = len(self.labels), self._outcomes(self.labels) - self.probabilities
        counts = np.random.default_rng(seed).multinomial(people, [1 / people] * people, DRAWS)
        value, drawn = float(self._error(misses)), self._error(counts[..., None] * misses)
        # Resampling adds noise of its own, which an absolute error would count as a bias.
        lowest, highest = np.quantile(drawn - np.median(drawn) + value, [0.025, 0.975]).clip(0, 1)
        return Estimate(value, (float(lowest), float(highest)))

    def errors_if_true(self, seed: int) -> np.ndarray:
        """The errors that luck alone gives, with labels drawn from these very probabilities."""
        luck = np.random.default_rng(seed).random((DRAWS, len(self.labels), 1))
        labels = (luck > self.probabilities.cumsum(1)[:, :-1]).sum(-1)
        return self._error(self._outcomes(labels) - self.probabilities)

    def curve(self, number: int) -> pd.DataFrame:
        """For each bin of one class: `people`, `given`, `observed`, `lowest` and `highest`."""
        people = pd.DataFrame({"given": self.probabilities[:, number], "is": self.labels == number})
        curve = people.groupby(self._bin_numbers()[:, number]).agg(
            people=("is", "size"), given=("given", "mean"), members=("is", "sum")
        )
        members, others = curve["members"], curve["people"] - curve["members"]
        observed = members / curve["people"]
        lowest, highest = stats.beta.interval(0.95, members + 0.5, others + 0.5)
        return curve.assign(
            observed=observed, lowest=observed.clip(upper=lowest), highest=observed.clip(highest)
        )

    def _outcomes(self, labels: np.ndarray) -> np.ndarray:
        return labels[..., None] == np.arange(self.probabilities.shape[1])

    def _bin_numbers(self) -> np.ndarray:
        return np.minimum(self.probabilities * self.bins, self.bins - 1).astype(int)

    def _error(self, misses: np.ndarray) -> np.ndarray:
        """From `(..., people, classes)` outcomes less probabilities."""
        in_bin = np.eye(self.bins)[self._bin_numbers()]
        sums = [misses[..., number] @ in_bin[:, number] for number in range(misses.shape[-1])]
        return np.abs(sums).sum(-1).mean(0) / len(self.labels)
