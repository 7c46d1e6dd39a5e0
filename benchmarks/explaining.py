"""One slice of the six-block Vi-ADiM, explained by Grad-CAM++ and by SHAP on every core."""

import statistics
import time
from collections.abc import Callable

import numpy as np

import keras_ad
from keras_ad.data.crops import cut_scan
from keras_ad.data.slicing import mni_slices
from keras_ad.explanations.sample import Amount
from keras_ad.imaging.template import template
from keras_ad.jobs import cores
from keras_ad.settings.slices import Slices

REPEATS = 3


def seconds(work: Callable[[np.ndarray], object], pixels: np.ndarray) -> float:
    started = time.perf_counter()
    work(pixels)
    return time.perf_counter() - started


def main() -> None:
    keras_ad.configure("vi-adim", precision="float32")
    from keras_ad.explanations.explainer import SliceExplainer

    explainer = SliceExplainer(keras_ad.models.ViADiM(weights=None))
    slices = cut_scan(template(), mni_slices(Slices(count=1 + REPEATS)))[:, 0]
    methods = {
        "Grad-CAM++": explainer.gradcam,
        f"SHAP, {Amount.evaluations} evaluations": explainer.shap,
    }
    print(f"One slice of {slices.shape[1]} pixels, all three classes, on {cores()} cores\n")
    print("| Method | First slice (s) | Median of the next (s) |\n|---|---|---|")
    for name, work in methods.items():
        first, *others = (seconds(work, pixels) for pixels in slices)
        print(f"| {name} | {first:.2f} | {statistics.median(others):.2f} |", flush=True)


if __name__ == "__main__":
    main()
