"""One slice of the six-block Vi-ADiM, explained by Grad-CAM++ and by SHAP on every core."""

import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np
from measuring import Bench
from table import Row

import keras_ad
from keras_ad.data.crops import cut_scan
from keras_ad.data.slicing import mni_slices
from keras_ad.explanations.sample import Amount
from keras_ad.imaging.template import template
from keras_ad.settings.slices import Slices

REPEATS = 3


def seconds(work: Callable[[np.ndarray], object], pixels: np.ndarray) -> float:
    started = time.perf_counter()
    work(pixels)
    return time.perf_counter() - started


def rows(_: Bench) -> Iterator[Row]:
    keras_ad.configure("vi-adim", precision="float32")
    from keras_ad.explanations.explainer import SliceExplainer

    explainer = SliceExplainer(keras_ad.models.ViADiM(weights=None))
    slices = cut_scan(template(), mni_slices(Slices(count=1 + REPEATS)))[:, 0]
    methods = {
        "Grad-CAM++": explainer.gradcam,
        f"SHAP, {Amount.evaluations} evaluations": explainer.shap,
    }
    for name, work in methods.items():
        first, *others = (seconds(work, pixels) for pixels in slices)
        ours = f"{statistics.median(others):.3g} s; the first slice {first:.3g} s"
        yield Row(name, f"One slice of {slices.shape[1]} pixels, three classes", ours)
