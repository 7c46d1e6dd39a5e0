"""SHAP values of a slice's pixels, by shap's partition explainer with a blur masker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import shap
from tqdm import tqdm

from keras_ad.explanations.maps import Predict

BLURS_IN_A_SIDE = 4
# The explainer chooses what to divide next between batches, so small ones give finer maps.
SLICES_AT_ONCE = 8

# Even silent, shap's progress bar would make a semaphore, which a stopped worker leaks aloud.
tqdm.set_lock(threading.RLock())


def shap_maps(predict: Predict, pixels: np.ndarray, evaluations: int) -> np.ndarray:
    """`(classes, rows, columns)`. Each map sums to its logit minus that of `blurred(pixels)`."""
    explainer = shap.PartitionExplainer(lambda batch: predict(batch[..., 0]), _masker(pixels))
    with _same_tie_breaks():
        found = explainer(
            pixels[None, ..., None], max_evals=evaluations, batch_size=SLICES_AT_ONCE, silent=True
        )
    return np.moveaxis(found.values[0, :, :, 0], -1, 0).astype(np.float32)


def blurred(pixels: np.ndarray) -> np.ndarray:
    """The slice with every pixel masked."""
    (batch,) = _masker(pixels)(np.zeros(pixels.size, bool), pixels)
    return np.asarray(batch[0])


def _masker(pixels: np.ndarray) -> shap.maskers.Image:
    """A new one each time: it keeps a blur by the array's address, which another slice can get."""
    width = len(pixels) // BLURS_IN_A_SIDE | 1  # An even box would shift the picture.
    return shap.maskers.Image(f"blur({width},{width})", (*pixels.shape, 1))


@contextmanager
def _same_tie_breaks() -> Iterator[None]:
    """The explainer draws them from NumPy's global generator."""
    callers = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(callers)  # noqa: NPY002
