"""The linear models that a fold chooses among.

Each function takes centred `(people, features)` values, class numbers and a weight for each person,
and returns the `(features, classes)` kernels of its variants by name.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

Kernels = dict[str, np.ndarray]
Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], Kernels]

# As multiples of the mean squared distance of a person from the centre.
PENALTIES = {"light": 0.5, "heavy": 5.0}
TINY = 1e-12


def ridge(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Kernels:
    """For images, which have far more features than there are people."""
    root = np.sqrt(weights, dtype=values.dtype)[:, None]
    values, targets = values * root, _targets(labels, weights).astype(values.dtype) * root
    spread = _spread(values)
    # A cell that hardly varies, at the brain's edge, must not count as much as the others.
    spread += np.median(spread[spread > TINY]) / 2 if spread.max() > TINY else 1
    kernels = {}
    for focus, scale in _scales(values, targets, spread):
        scaled = values * scale
        gram = scaled @ scaled.T
        for penalty, strength in PENALTIES.items():
            ridged = gram + np.eye(len(gram)) * (strength * gram.diagonal().mean() + TINY)
            duals = linalg.solve(ridged, targets, assume_a="pos").astype(values.dtype)
            kernels[f"{focus}, {penalty} penalty"] = scale[:, None] * (scaled.T @ duals)
    return kernels


def logistic(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Kernels:
    """For clinical values and volumes. The `even` variant is the baseline's model."""
    root, kernels = np.sqrt(weights)[:, None], {}
    spread = _spread(values * root)
    spread[spread < TINY] = np.inf  # What is the same for everyone here gets no weight.
    for focus, scale in _scales(values * root, _targets(labels, weights) * root, spread):
        rows = LogisticRegression(max_iter=1000).fit(values * scale, labels, weights).coef_
        by_class = np.vstack([-rows, rows]) / 2 if len(rows) == 1 else rows
        kernels[focus] = scale[:, None] * by_class.T
    return kernels


def _scales(
    values: np.ndarray, targets: np.ndarray, spread: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Every feature alike; and each by how much it alone tells of the class."""
    telling = np.linalg.norm(targets.T @ values, axis=0) / spread
    yield "even", 1 / spread
    yield "focused", telling / max(telling.max(), TINY) / spread


def _targets(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members = np.eye(labels.max() + 1)[labels]
    return members - np.average(members, axis=0, weights=weights)


def _spread(centred: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("pf,pf->f", centred, centred) / len(centred))
