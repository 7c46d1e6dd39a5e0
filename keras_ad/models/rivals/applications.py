"""The rivals that `keras.applications` has. `variant` is a network's name there."""

from typing import Any

import keras
from keras import layers

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import feature_map, pooled_feature_map
from keras_ad.models.rivals.grafting import graft


def averaged(pixels: Tensor, variant: str) -> Tensor:
    """A network whose classifier takes the mean of its last map."""
    return pooled_feature_map(graft(_trunk(variant, pixels), pixels))


def vgg(pixels: Tensor, variant: str) -> Tensor:
    x = feature_map(graft(_trunk(variant, pixels), pixels))
    # Keras's own head has no dropout. This kernel keeps the map's axes, as timm's does.
    x = layers.EinsumDense("brcd,rcdu->bu", 4096, "relu", "u", "he_uniform", name="fc1")(x)
    x = layers.Dropout(0.5, name="fc1_dropout")(x)
    return layers.Dense(4096, "relu", name="fc2")(x)


def mobilenet_v3(pixels: Tensor, variant: str, head_width: int) -> Tensor:
    return layers.Dense(head_width, "hard_silu", name="head")(averaged(pixels, variant))


def efficientnet_v2_small(pixels: Tensor) -> Tensor:
    trunk = _trunk("EfficientNetV2S", pixels)
    return pooled_feature_map(graft(trunk, pixels, pretrained_in_pytorch=False))


def convnext(pixels: Tensor, variant: str) -> Tensor:
    trunk = _trunk(variant, pixels, include_preprocessing=False)
    # Keras's trunk ends in the head's norm, which belongs after the pooling.
    trunk = keras.Model(trunk.input, trunk.layers[-1].input)
    pooled = pooled_feature_map(graft(trunk, pixels))
    return layers.LayerNormalization(epsilon=1e-6, name="head_norm")(pooled)


def _trunk(variant: str, pixels: Tensor, **options: Any) -> keras.Model:
    build = getattr(keras.applications, variant)
    return build(include_top=False, weights=None, input_shape=pixels.shape[1:], **options)
