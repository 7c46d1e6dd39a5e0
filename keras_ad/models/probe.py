"""The model of `--recipe best`: a linear probe of tissue maps, a frozen encoder and the values."""

import math
from collections.abc import Mapping, Sequence

import keras
from keras import layers

from keras_ad.layers import LinearProbe, NearestView, TissueMaps
from keras_ad.layers.tensors import Tensor

CELLS_ACROSS_A_SLICE = 32


def frozen_features(
    shape: Sequence[int], tubelet: Sequence[int], encoder: keras.Model | None = None
) -> keras.Model:
    """From `{"mri": crops or a slice}` to one row: the tissue maps, then the encoder's mean token.

    `encoder` is any of the 2D networks, of which all up to its `feature_map` is used.
    """
    mri = encoder.input["mri"] if encoder else keras.Input(shape, name="mri")
    crops, cell = mri, tubelet
    if len(shape) == 3:
        side = max(1, shape[0] // CELLS_ACROSS_A_SLICE)
        crops, cell = layers.Reshape((1, 1, *shape[:2]), name="one_region")(mri), (1, side, side)
    parts = [layers.Flatten(name="tissue_features")(TissueMaps(cell, name="tissue")(crops))]
    if encoder:
        tokens = encoder.get_layer("feature_map").output
        parts.append(layers.GlobalAveragePooling2D(name="encoder_features")(tokens))
    frozen = keras.Model({"mri": mri}, layers.Concatenate(name="features")(parts))
    frozen.trainable = False
    return frozen


class Head:
    """The layers after the frozen features, to put on those or on their cached values."""

    def __init__(
        self, frozen: keras.Model | None, values: Mapping[str, int], classes: int, views: int
    ) -> None:
        self._frozen, self._values = frozen, values
        self.view = NearestView(views, name="view") if views > 1 else None
        self.probes = {
            name: LinearProbe(classes, views if name == "mri" else 1, name=f"{name}_probe")
            for name in [*["mri"] * bool(frozen), *values]
        }

    def whole(self) -> keras.Model:
        """It takes what the paper's network takes."""
        if not self._frozen:
            return self._on({}, {})
        return self._on(dict(self._frozen.input), {"mri": self._frozen.output})

    def on_cached(self) -> keras.Model:
        cached = {}
        if self._frozen:
            cached["mri"] = keras.Input(self._frozen.output.shape[1:], name="mri")
        return self._on(cached, cached)

    def _on(self, inputs: dict[str, Tensor], features: dict[str, Tensor]) -> keras.Model:
        values = {name: keras.Input((count,), name=name) for name, count in self._values.items()}
        logits = [self.probes[name](each) for name, each in values.items()]
        if self._frozen:
            view = self.view(features["mri"][:, looks(self._frozen)]) if self.view else None
            logits.append(self.probes["mri"](features["mri"], view))
        probabilities = layers.Softmax(name="probabilities")(layers.Add(name="logits")(logits))
        return keras.Model(inputs | values, probabilities, name="probe")


def tissue_shape(frozen: keras.Model) -> tuple[int, ...]:
    """Regions, slices, rows, columns and tissues."""
    return tuple(frozen.get_layer("tissue").output.shape[1:])


def looks(frozen: keras.Model) -> slice:
    """The features that tell one view from another: the map of the brain."""
    shape = tissue_shape(frozen)
    return slice(0, math.prod(shape), shape[-1])
