"""A rival from its name: gray slices in, probabilities out."""

import keras
import numpy as np
from keras import layers

from keras_ad.errors import InputError
from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.catalog import ARCHITECTURES, Colours
from keras_ad.models.rivals.timm_weights import load_timm_weights
from keras_ad.pretrained import weights_file
from keras_ad.settings.rivals import LEAST_SIZE, RIVALS


def rival(name: str, *, classes: int = 3, size: int = 224, weights: str | None) -> keras.Model:
    """Build one of the networks in `keras_ad.settings.rivals.RIVALS`.

    It takes `{"mri": (batch, size, size, 1)}`, gray values in [0, 1], and returns
    `(batch, classes)` probabilities. The layer `logits` comes before the softmax, and the layer
    `feature_map` has the last `(batch, rows, columns, channels)` map.

    `weights` is None for random weights, "imagenet" for timm's from the Hugging Face hub, or a
    folder or hub model with weights in timm's layout. `logits` always starts at random.
    """
    if name not in RIVALS:
        raise InputError(f"There is no rival {name!r}. Choose from: {', '.join(RIVALS)}.")
    if size < LEAST_SIZE:
        raise InputError(f"{name} needs slices of at least {LEAST_SIZE} pixels a side, not {size}.")
    checkpoint = None if weights is None else weights_file(_source(name, weights))

    architecture = ARCHITECTURES[name]
    gray = keras.Input((size, size, 1), name="mri")
    x = architecture.features(_coloured(gray, architecture.colours))
    if architecture.dropout:
        x = layers.Dropout(architecture.dropout, name="head_dropout")(x)
    undecided = keras.initializers.RandomNormal(stddev=0.01)
    x = layers.Dense(classes, kernel_initializer=undecided, dtype="float32", name="logits")(x)
    probabilities = layers.Softmax(dtype="float32", name="probabilities")(x)
    model = keras.Model({"mri": gray}, probabilities, name=name.replace("-", "_"))
    if checkpoint:
        load_timm_weights(model.layers[:-2], checkpoint)
    return model


def _source(name: str, weights: str) -> str:
    imagenet = RIVALS[name].imagenet
    if imagenet is None:
        raise InputError(
            f"There are no pretrained weights for {name}.",
            advice="Train it from random weights, or choose another network.",
        )
    return imagenet if weights == "imagenet" else weights


def _coloured(gray: Tensor, colours: Colours) -> Tensor:
    mean, deviation = np.array(colours.mean), np.array(colours.deviation)
    repeated = layers.Concatenate(dtype="float32", name="three_channels")([gray] * 3)
    scale, offset = (1 / deviation).tolist(), (-mean / deviation).tolist()
    return layers.Rescaling(scale, offset, dtype="float32", name="colour_scaling")(repeated)
