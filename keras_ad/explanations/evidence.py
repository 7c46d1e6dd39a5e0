"""A probe is linear, so its log-odds are exactly a sum over cells of the image and over values."""

import math
from collections.abc import Mapping

import keras
import numpy as np
from keras import ops

from keras_ad.models.probe import looks, tissue_shape


def frozen_part(probe: keras.Model) -> keras.Model:
    return keras.Model({"mri": probe.input["mri"]}, probe.get_layer("features").output)


def evidence(probe: keras.Model, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What each part of each example adds to the log-odds of the last class against the first.

    Args:
        probe: A model of `--recipe best`.
        inputs: The model's, but with the output of its `frozen_part` as `mri`.

    Returns:
        `clinical` and `volumes` in their own shapes; and for an image its `cells`, as `(examples,
        regions, slices, rows, columns)`, and one number from the `encoder`.
    """
    found = {}
    for name, features in inputs.items():
        layer, view = probe.get_layer(f"{name}_probe"), None
        if layer.views > 1:
            view = probe.get_layer("view")(features[:, looks(probe)])
        logits = ops.convert_to_numpy(layer.contributions(features, view))
        found[name] = logits[..., -1] - logits[..., 0]
    if "mri" in found:
        shape = tissue_shape(probe)
        tissue, encoder = np.split(found.pop("mri"), [math.prod(shape)], axis=1)
        found |= {"cells": tissue.reshape(-1, *shape).sum(-1), "encoder": encoder.sum(1)}
    return found
