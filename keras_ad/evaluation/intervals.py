"""95% intervals: over folds as in the paper, and over people."""

from typing import Any

import numpy as np
from scipy import stats

from keras_ad.evaluation.metrics import scores

RESAMPLES = 2000
RESAMPLES_AT_ONCE = 100


def t_interval(mean: float, sd: float, count: int) -> tuple[float, float]:
    half_width = stats.t.ppf(0.975, count - 1) * sd / np.sqrt(count)
    return float(mean - half_width), float(mean + half_width)


def over_folds(values: np.ndarray, repeats: int = 1) -> dict[str, Any]:
    """The mean, SD and t interval of the folds that have a score."""
    scored = values[~np.isnan(values)]
    folds = [None if np.isnan(value) else float(value) for value in values]
    mean = float(scored.mean()) if len(scored) else None
    # Repeats test the same people again, so they do not narrow the interval.
    independent = len(scored) // repeats
    if mean is None or independent < 2:
        return {"mean": mean, "sd": None, "interval": None, "folds": folds}
    sd = float(scored.std(ddof=1))
    interval = np.clip(t_interval(mean, sd, independent), 0, 1).tolist()
    return {"mean": mean, "sd": sd, "interval": interval, "folds": folds}


def over_people(labels: np.ndarray, probabilities: np.ndarray, seed: int) -> dict[str, Any]:
    """Each score of `(repeats, people, classes)` probabilities, with a percentile bootstrap."""
    rng = np.random.default_rng(seed)
    draws = []
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        # Each person is replaced by one of their own class, so the labels stay as they are.
        drawn = np.empty((RESAMPLES_AT_ONCE, len(labels)), int)
        for label in np.unique(labels):
            (members,) = np.nonzero(labels == label)
            drawn[:, members] = rng.choice(members, (RESAMPLES_AT_ONCE, len(members)))
        draws.append(scores(labels, probabilities[:, drawn]))
    return {
        name: {
            "value": float(value.mean()),
            "interval": np.quantile([d[name].mean(0) for d in draws], [0.025, 0.975]).tolist(),
        }
        for name, value in scores(labels, probabilities).items()
    }
