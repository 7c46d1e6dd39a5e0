"""Tokens that training never met are still random, and would decide a prediction at random."""

import keras
import numpy as np

from keras_ad.layers import CategoryTokens, FeatureTokens


def fill_unlearned_tokens(
    model: keras.Model, features: dict[str, np.ndarray], skips_absent: bool
) -> None:
    """`skips_absent` is for a network that learns nothing from a modality that a person lacks."""
    layers = [each for each in model.layers if isinstance(each, FeatureTokens | CategoryTokens)]
    if not layers:
        return
    inputs = {name: model.input[name] for name in features}
    encoded = keras.Model(inputs, {layer.name: layer.input for layer in layers})(features)
    for layer in layers:
        values = keras.ops.convert_to_numpy(encoded[layer.name])
        if skips_absent:
            values = values[~np.isnan(values).all(1)]
        if len(values):
            layer.fill_unlearned(values)
