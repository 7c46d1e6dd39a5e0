"""Pieces that several rivals share, with the padding and constants of PyTorch."""

import keras
from keras import layers

from keras_ad.layers.tensors import Tensor

# Keras's 0.99 leaves the running statistics far off after the few dozen steps of a small cohort.
MOMENTUM = 0.9
EPSILON = 1e-5


def conv_norm(
    x: Tensor,
    filters: int,
    kernel: int = 1,
    stride: int = 1,
    *,
    depthwise: bool = False,
    activation: str | None = "relu",
    names: tuple[str, str],
) -> Tensor:
    """A convolution and its batch norm, under the two `names`."""
    conv_name, norm_name = names
    if stride > 1 and kernel > 1:
        x = centred_padding(x, kernel)
    shared = {
        "kernel_size": kernel,
        "strides": stride,
        "padding": "same" if stride == 1 else "valid",
        "use_bias": False,
        "name": conv_name,
    }
    if depthwise:
        x = layers.DepthwiseConv2D(**shared)(x)
    else:
        start = keras.initializers.VarianceScaling(2, "fan_out", "uniform")
        x = layers.Conv2D(filters, kernel_initializer=start, **shared)(x)
    x = batch_norm(x, norm_name)
    return layers.Activation(activation)(x) if activation else x


def batch_norm(x: Tensor, name: str) -> Tensor:
    return layers.BatchNormalization(momentum=MOMENTUM, epsilon=EPSILON, name=name)(x)


def conv_and_bn(module: str) -> tuple[str, str]:
    """timm's usual names for a convolution and its batch norm."""
    return f"{module}.conv", f"{module}.bn"


def centred_padding(x: Tensor, kernel: int) -> Tensor:
    """At a stride of 2, Keras's "same" pads one side more, which shifts pretrained filters."""
    return layers.ZeroPadding2D(kernel // 2)(x)


def halving_max_pool(rectified: Tensor) -> Tensor:
    return layers.MaxPooling2D(3, 2)(centred_padding(rectified, 3))


def feature_map(x: Tensor) -> Tensor:
    """Mark the map that Grad-CAM++ explains."""
    return layers.Identity(name="feature_map")(x)


def pooled_feature_map(x: Tensor) -> Tensor:
    return layers.GlobalAveragePooling2D(name="pooling")(feature_map(x))
