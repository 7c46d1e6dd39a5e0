"""One slice, explained with one model: any of the 2D networks."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Self

import keras
import numpy as np

from keras_ad.explanations.deletion import log_odds_lost
from keras_ad.explanations.gradcam import gradcam_maps
from keras_ad.explanations.maps import SliceMaps
from keras_ad.explanations.sample import Amount
from keras_ad.explanations.shapley import blurred, shap_maps

Tick = Callable[[int], object]
"""Called with the size of each batch that the network has evaluated."""


class SliceExplainer:
    """Keep one for each model, since its first prediction is slow.

    `pixels` is a slice as the model takes it, `(size, size)` gray values in [0, 1]. Maps are
    `(classes, size, size)`, and explain the logits.
    """

    def __init__(self, model: keras.Model) -> None:
        self._others = [name for name in model.input if name != "mri"]
        inputs = [model.input[name] for name in ("mri", *self._others)]
        self._to_logits = keras.Model(inputs, model.get_layer("logits").output)
        self._values = [np.full((1, *each.shape[1:]), np.nan, np.float32) for each in inputs[1:]]

    def given(self, inputs: Mapping[str, np.ndarray]) -> Self:
        """With a person's other inputs, as a batch of one. Without this they are missing."""
        explainer = copy(self)
        explainer._values = [np.asarray(inputs[name], np.float32) for name in self._others]
        return explainer

    def logits(self, slices: np.ndarray, tick: Tick | None = None) -> np.ndarray:
        logits = self._to_logits.predict_on_batch(self._batch(slices))
        if tick:
            tick(len(slices))
        return np.asarray(logits, float)

    def gradcam(self, pixels: np.ndarray) -> np.ndarray:
        return gradcam_maps(self._to_logits, self._batch(self._checked(pixels)[None]))

    def shap(
        self, pixels: np.ndarray, evaluations: int = Amount.evaluations, tick: Tick | None = None
    ) -> np.ndarray:
        return shap_maps(lambda batch: self.logits(batch, tick), self._checked(pixels), evaluations)

    def explain(
        self, pixels: np.ndarray, evaluations: int = Amount.evaluations, tick: Tick | None = None
    ) -> SliceMaps:
        """Both kinds of map, and what deleting their top pixels does."""
        pixels = self._checked(pixels)
        gradcam, shap = self.gradcam(pixels), self.shap(pixels, evaluations, tick)
        (logits,), filling = self.logits(pixels[None]), blurred(pixels)
        # Seeded by the slice, so that each has its own random places, and always the same.
        rng = np.random.default_rng(pixels.view(np.uint32).sum(dtype=np.uint64))
        deletion = [
            log_odds_lost(lambda batch: self.logits(batch, tick), pixels, filling, values, rng)
            for values in (gradcam[logits.argmax()], shap[logits.argmax()])
        ]
        return SliceMaps(pixels, logits, gradcam, shap, np.array(deletion))

    def _batch(self, slices: np.ndarray) -> list[np.ndarray]:
        values = (np.repeat(each, len(slices), axis=0) for each in self._values)
        return [np.asarray(slices, np.float32)[..., None], *values]

    def _checked(self, pixels: np.ndarray) -> np.ndarray:
        if pixels.shape != (expected := self._to_logits.inputs[0].shape[1:3]):
            raise ValueError(f"The model takes slices of shape {expected}, not {pixels.shape}.")
        return np.ascontiguousarray(pixels, np.float32)
