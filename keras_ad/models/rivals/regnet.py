"""RegNetX-200MF (Radosavovic et al., 2020), under timm's layer names.

Table 7 names no variant; this is the one with its counts.
"""

from keras import layers

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import batch_norm, conv_and_bn, conv_norm, pooled_feature_map
from keras_ad.models.rivals.grouped_conv import GroupedConv

WIDTHS_AND_DEPTHS = ((24, 1), (56, 1), (152, 4), (368, 7))
GROUP_WIDTH = 8


def regnet_x_200mf(pixels: Tensor) -> Tensor:
    x = conv_norm(pixels, 32, 3, 2, names=conv_and_bn("stem"))
    for stage, (width, depth) in enumerate(WIDTHS_AND_DEPTHS, start=1):
        for block in range(1, depth + 1):
            x = _block(x, width, 2 if block == 1 else 1, f"s{stage}.b{block}")
    return pooled_feature_map(x)


def _block(x: Tensor, width: int, stride: int, name: str) -> Tensor:
    change = conv_norm(x, width, names=conv_and_bn(f"{name}.conv1"))
    change = GroupedConv(width // GROUP_WIDTH, stride, name=f"{name}.conv2.conv")(change)
    change = layers.ReLU()(batch_norm(change, f"{name}.conv2.bn"))
    change = conv_norm(change, width, activation=None, names=conv_and_bn(f"{name}.conv3"))
    if stride > 1:
        x = conv_norm(x, width, 1, stride, activation=None, names=conv_and_bn(f"{name}.downsample"))
    return layers.ReLU()(layers.Add()([x, change]))
