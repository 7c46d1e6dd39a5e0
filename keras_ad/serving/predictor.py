"""A model's folds in one worker, which gets ready while the scans are being prepared."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from keras_ad.backend import configure
from keras_ad.data.examples import Examples
from keras_ad.errors import InputError
from keras_ad.jobs import Failure, Workers
from keras_ad.quiet import silenced
from keras_ad.serving.cases import Cases
from keras_ad.serving.model import StoredModel, layout_of

if TYPE_CHECKING:
    import keras

Result = TypeVar("Result")

EXAMPLES_AT_ONCE = 8
# Enough for the papers' three networks. Larger models are read again for each call.
MOST_BYTES_KEPT = 1.25 * 2**30

_kept_weights: dict[tuple[Path, int], list[np.ndarray]] = {}


class Predictor:
    """Use it in a `with` block, from one thread at a time."""

    def __init__(self, model: StoredModel) -> None:
        self.model, self._workers, self._thread = model, Workers(1), ThreadPoolExecutor(1)
        self._is_closing = threading.Event()

    def __enter__(self) -> Self:
        self.get_ready()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closing.set()
        self._thread.shutdown(cancel_futures=True)
        self._workers.__exit__()

    def get_ready(self) -> None:
        """In the background. It costs nothing again, unless the worker has been replaced."""
        self._ready = self._thread.submit(self._in_worker, _warm_up)

    def probabilities(self, cases: Cases) -> np.ndarray:
        """`(folds, examples, classes)`."""
        by_fold = {fold: cases.examples(fold) for fold in self.model.files}
        return self.run(partial(_probabilities, by_fold))

    def run(self, function: Callable[[StoredModel], Result]) -> Result:
        """In the worker, where it may use `each_fold`. Raises `InputError` if it fails."""
        self._ready.exception()
        return self._in_worker(function)

    def _in_worker(self, function: Callable[[StoredModel], Result]) -> Result:
        ((_, outcome),) = self._workers.run(function, [self.model], self._stop_if_closing)
        if isinstance(outcome, Failure):
            raise InputError(f"The model {self.model.path} failed. {outcome.reason}")
        return outcome

    def _stop_if_closing(self) -> None:
        if self._is_closing.is_set():
            raise CancelledError


@contextmanager
def each_fold(model: StoredModel) -> Iterator[Iterator[tuple[int, "keras.Model"]]]:
    """One network that takes each fold's weights in turn, and so is traced only once."""
    with silenced():
        configure(model.description.model, precision="float32")
        yield _with_weights(model)


def _with_weights(model: StoredModel) -> Iterator[tuple[int, "keras.Model"]]:
    from keras_ad.models.loading import load_weights

    first_files: dict[int, Path] = {}
    fits = sum(file.stat().st_size for file in model.files.values()) <= MOST_BYTES_KEPT
    for fold, file in model.files.items():
        # Folds with other numbers of regions have other graphs.
        first = first_files.setdefault(len(model.description.regions(fold)), file)
        network = _network(first, first.stat().st_mtime_ns)
        if (key := (file, file.stat().st_mtime_ns)) in _kept_weights:
            network.set_weights(_kept_weights[key])
        else:
            load_weights(network, file)
            if fits:
                _kept_weights[key] = network.get_weights()
        yield fold, network


@cache
def _network(file: Path, version: int) -> "keras.Model":
    from keras_ad.models import load

    return load(file)


def _warm_up(model: StoredModel) -> None:
    """On as many examples as one scan has, so that they meet a graph that is traced already."""
    if _network.cache_info().currsize:
        return
    layout = layout_of(model.description)
    count = len(layout.names) if layout and layout.of_slices else 1
    with each_fold(model) as folds:
        _, network = next(folds)
        for size in {min(count, EXAMPLES_AT_ONCE), count % EXAMPLES_AT_ONCE} - {0}:
            shapes = {name: (size, *each.shape[1:]) for name, each in network.input.items()}
            network.predict_on_batch({name: np.zeros(s, np.float32) for name, s in shapes.items()})
        if _kept_weights:
            list(folds)


def _probabilities(by_fold: dict[int, Examples], model: StoredModel) -> np.ndarray:
    def of(network: "keras.Model", examples: Examples) -> np.ndarray:
        parts = examples.in_parts(EXAMPLES_AT_ONCE)
        return np.concatenate([network.predict_on_batch(part) for part in parts])

    with each_fold(model) as folds:
        return np.array([of(network, by_fold[fold]) for fold, network in folds], float)
