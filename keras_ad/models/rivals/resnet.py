"""ResNet-34 and ResNet-50 (He et al., 2016), under timm's layer names.

Keras has no ResNet-34. Its ResNet-50 strides in the 1x1 convolution; Table 7's and timm's stride
in the 3x3.
"""

from collections.abc import Callable

from keras import layers

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import conv_norm, halving_max_pool, pooled_feature_map

DEPTHS = (3, 4, 6, 3)


def resnet34(pixels: Tensor) -> Tensor:
    return pooled_feature_map(_stages(pixels, _plain_branch, DEPTHS))


def resnet50(pixels: Tensor) -> Tensor:
    return pooled_feature_map(_stages(pixels, _bottleneck_branch, DEPTHS))


def resnet50_at_stride_16(pixels: Tensor) -> Tensor:
    """The map that a hybrid ViT takes."""
    return _stages(pixels, _bottleneck_branch, DEPTHS[:3])


def _stages(
    pixels: Tensor, branch: Callable[[Tensor, int, int, str], Tensor], depths: tuple[int, ...]
) -> Tensor:
    x = halving_max_pool(conv_norm(pixels, 64, 7, 2, names=("conv1", "bn1")))
    for stage, depth in enumerate(depths):
        for block in range(depth):
            name = f"layer{stage + 1}.{block}"
            stride = 2 if stage and not block else 1
            change = branch(x, 64 * 2**stage, stride, name)
            if change.shape != x.shape:
                names = f"{name}.downsample.0", f"{name}.downsample.1"
                x = conv_norm(x, change.shape[-1], 1, stride, activation=None, names=names)
            x = layers.ReLU()(layers.Add()([x, change]))
    return x


def _plain_branch(x: Tensor, width: int, stride: int, name: str) -> Tensor:
    x = conv_norm(x, width, 3, stride, names=_numbered(name, 1))
    return conv_norm(x, width, 3, activation=None, names=_numbered(name, 2))


def _bottleneck_branch(x: Tensor, width: int, stride: int, name: str) -> Tensor:
    x = conv_norm(x, width, names=_numbered(name, 1))
    x = conv_norm(x, width, 3, stride, names=_numbered(name, 2))
    return conv_norm(x, 4 * width, activation=None, names=_numbered(name, 3))


def _numbered(block: str, number: int) -> tuple[str, str]:
    return f"{block}.conv{number}", f"{block}.bn{number}"
