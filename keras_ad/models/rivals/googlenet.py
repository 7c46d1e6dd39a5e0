"""GoogLeNet as Szegedy et al. (2015) give it, without the auxiliary classifiers.

Table 7's count is of this form. torchvision's has batch norm and 3x3 in place of 5x5 kernels.
"""

from keras import layers

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import pooled_feature_map

# Filters of each module: 1x1; before 3x3; 3x3; before 5x5; 5x5; after pooling.
STAGES = (
    {"3a": (64, 96, 128, 16, 32, 32), "3b": (128, 128, 192, 32, 96, 64)},
    {
        "4a": (192, 96, 208, 16, 48, 64),
        "4b": (160, 112, 224, 24, 64, 64),
        "4c": (128, 128, 256, 24, 64, 64),
        "4d": (112, 144, 288, 32, 64, 64),
        "4e": (256, 160, 320, 32, 128, 128),
    },
    {"5a": (256, 160, 320, 32, 128, 128), "5b": (384, 192, 384, 48, 128, 128)},
)


def googlenet(pixels: Tensor) -> Tensor:
    x = _max_pool(_conv(pixels, 64, 7, "conv1", stride=2), stride=2)
    x = _conv(_conv(x, 64, 1, "conv2_reduce"), 192, 3, "conv2")
    for modules in STAGES:
        x = _max_pool(x, stride=2)
        for name, filters in modules.items():
            x = _inception(x, filters, f"inception_{name}")
    return pooled_feature_map(x)


def _inception(x: Tensor, filters: tuple[int, ...], name: str) -> Tensor:
    ones, before_threes, threes, before_fives, fives, after_pool = filters
    branches = [
        _conv(x, ones, 1, f"{name}_1x1"),
        _conv(_conv(x, before_threes, 1, f"{name}_3x3_reduce"), threes, 3, f"{name}_3x3"),
        _conv(_conv(x, before_fives, 1, f"{name}_5x5_reduce"), fives, 5, f"{name}_5x5"),
        _conv(_max_pool(x, stride=1), after_pool, 1, f"{name}_pool_projection"),
    ]
    return layers.Concatenate(name=name)(branches)


def _conv(x: Tensor, filters: int, kernel: int, name: str, stride: int = 1) -> Tensor:
    # With no batch norm, Keras's default start lets the signal fade layer by layer.
    return layers.Conv2D(
        filters,
        kernel,
        stride,
        "same",
        activation="relu",
        kernel_initializer="he_uniform",
        name=name,
    )(x)


def _max_pool(x: Tensor, stride: int) -> Tensor:
    return layers.MaxPooling2D(3, stride, "same")(x)
