"""Grad-CAM++ at a 2D network's layer `feature_map`, by tf-keras-vis."""

import keras
import numpy as np
from keras import ops
from scipy import ndimage
from tf_keras_vis.gradcam_plus_plus import GradcamPlusPlus

from keras_ad.layers.tensors import Tensor


def gradcam_maps(to_logits: keras.Model, inputs: list[np.ndarray]) -> np.ndarray:
    """`(classes, rows, columns)`: a map for each output, whose peak is 1 unless it is all 0.

    `inputs` are a batch of one example, its slice first.
    """
    classes = to_logits.output.shape[-1]

    def each_copys_own_logit(logits: Tensor) -> Tensor:
        # The library scales the map by exp(score), which can overflow. It needs only the gradient.
        return ops.diagonal(logits - ops.stop_gradient(logits))

    coarse = GradcamPlusPlus(to_logits)(
        each_copys_own_logit,
        [np.repeat(each, classes, axis=0) for each in inputs],
        penultimate_layer="feature_map",
        # Or it would explain the last convolution before that layer: a ViT's patch embedding.
        seek_penultimate_conv_layer=False,
        # Its own resizing aligns the corners, which moves a cell by up to half its width.
        expand_cam=False,
        normalize_cam=False,
    )
    factors = (1, *np.divide(inputs[0].shape[1:3], coarse.shape[1:]))
    maps = ndimage.zoom(np.asarray(coarse), factors, order=1, mode="nearest", grid_mode=True)
    peaks = maps.max(axis=(1, 2), keepdims=True)
    return maps / np.where(peaks > 0, peaks, 1)
