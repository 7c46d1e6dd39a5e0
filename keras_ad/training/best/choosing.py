"""Choosing among linear models, by a cross-validation of its own among a fold's training people."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from keras_ad.errors import InputError
from keras_ad.evaluation.metrics import scores
from keras_ad.training.best.linear import TINY, Fit

INNER_FOLDS = 5
# Below this many people, a second round steadies the choice and costs little.
FEW_PEOPLE = 500
# Over the root of the smallest class: about the error of a difference between two AUCs.
AUC_NOISE = 0.15
# The prior's SD of the log-odds that one SD of a score stands for.
USUAL_STRENGTH = 3.0
# So that people keep their order even where a score seems useless.
LEAST_STRENGTH = 0.01


@dataclass(frozen=True)
class Block:
    """One way to look at a part of the model's features."""

    name: str
    values: np.ndarray
    """`(people, features)`."""
    fit: Fit
    places: np.ndarray
    """Of the model's features that `values` come from."""
    features: int
    """How many the model has."""
    unfiltered: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From a kernel for `values` to the one that gives the same scores before any filter."""

    def for_the_model(self, kernel: np.ndarray) -> np.ndarray:
        whole = np.zeros((self.features, kernel.shape[1]))
        whole[self.places] = self.unfiltered(kernel)
        return whole


@dataclass(frozen=True)
class Candidate:
    name: str
    auc: float
    """Of people who were left out of its fit."""
    left_out: np.ndarray
    """Their `(rounds, people, classes)` scores, with a spread of 1."""
    kernel: np.ndarray
    """Fitted on everyone, at the same scale."""
    offset: np.ndarray


@dataclass(frozen=True)
class Blend:
    """Candidates in shares. With few people, the winner alone would mostly be the luckiest."""

    candidates: Sequence[Candidate]
    shares: np.ndarray

    def of(self, part: str) -> np.ndarray:
        return np.tensordot(self.shares, [getattr(each, part) for each in self.candidates], 1)

    def record(self) -> list[dict[str, object]]:
        return [
            {"name": each.name, "auc": each.auc, "share": share}
            for each, share in zip(self.candidates, self.shares.tolist(), strict=True)
        ]


class Chooser:
    def __init__(self, labels: np.ndarray, class_weights: bool, seed: int) -> None:
        self.labels, self._balance = labels, "balanced" if class_weights else None
        self._smallest = np.bincount(labels).min()
        if self._smallest < 2:
            raise InputError("A class has one training person, too few to choose by. Add people.")
        self._folds, self._rounds = min(INNER_FOLDS, self._smallest), 1 + (len(labels) < FEW_PEOPLE)
        inner = RepeatedStratifiedKFold(
            n_splits=self._folds, n_repeats=self._rounds, random_state=seed
        )
        self._splits = list(inner.split(labels, labels))

    def blend(self, blocks: Iterable[Block]) -> Blend:
        candidates = [each for block in blocks for each in self._candidates(block)]
        aucs = np.array([each.auc for each in candidates])
        return Blend(candidates, softmax(aucs * np.sqrt(self._smallest) / AUC_NOISE))

    def _candidates(self, block: Block) -> list[Candidate]:
        centre, kernels = self._fitted(block, slice(None))
        shape = (self._rounds, len(self.labels), self.labels.max() + 1)
        left_out = {name: np.zeros(shape) for name in kernels}
        for number, (fitted, tested) in enumerate(self._splits):
            own_centre, own_kernels = self._fitted(block, fitted)
            centred = block.values[tested] - own_centre
            for name, kernel in own_kernels.items():
                left_out[name][number // self._folds, tested] = centred @ kernel
        return [
            Candidate(
                name=f"{block.name}, {name}",
                auc=float(scores(self.labels, left_out[name])["auc"].mean()),
                left_out=left_out[name] / (spread := max(left_out[name].std(), TINY)),
                kernel=block.for_the_model(kernel / spread),
                offset=-centre @ kernel / spread,
            )
            for name, kernel in kernels.items()
        ]

    def calibrate(self, blends: Sequence[Blend]) -> tuple[np.ndarray, np.ndarray]:
        """Each blend's strength, and each class's bias, that give the likeliest probabilities."""
        left_out = np.array([blend.of("left_out") for blend in blends])
        weights, people = self._weights(self.labels), np.arange(len(self.labels))

        def loss(both: np.ndarray) -> float:
            strengths, bias = np.split(both, [len(blends)])
            logits = np.tensordot(strengths, left_out, 1) + bias
            own = log_softmax(logits, axis=-1)[:, people, self.labels].mean(axis=0)
            return float(-own @ weights + np.square(2 * strengths / USUAL_STRENGTH).sum() / 2)

        classes = left_out.shape[-1]
        limits = [(LEAST_STRENGTH, None)] * len(blends) + [(0, 0)] + [(None, None)] * (classes - 1)
        start = np.concatenate([np.ones(len(blends)), np.zeros(classes)])
        strengths, bias = np.split(minimize(loss, start, bounds=limits).x, [len(blends)])
        return strengths, bias

    def _fitted(
        self, block: Block, who: np.ndarray | slice
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        values, labels = block.values[who], self.labels[who]
        weights = self._weights(labels)
        centre = (weights / weights.sum()).astype(values.dtype) @ values
        return centre, block.fit(values - centre, labels, weights)

    def _weights(self, labels: np.ndarray) -> np.ndarray:
        return compute_sample_weight(self._balance, labels)
