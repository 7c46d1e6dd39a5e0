"""ShuffleNetV2 (Ma et al., 2018)."""

from keras import layers, ops

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import (
    conv_and_bn,
    conv_norm,
    halving_max_pool,
    pooled_feature_map,
)

DEPTHS = (4, 8, 4)


def shufflenet_v2(pixels: Tensor, width: int, head_width: int) -> Tensor:
    """`width` is the first stage's number of channels; each later stage doubles it."""
    x = halving_max_pool(conv_norm(pixels, 24, 3, 2, names=conv_and_bn("stem")))
    for stage, depth in enumerate(DEPTHS):
        half = width * 2**stage // 2
        name = f"stage{stage + 2}"
        shortcut = _filtered(x, half, 2, f"{name}.0.shortcut")
        x = interleaved(shortcut, _branch(x, half, 2, f"{name}.0"))
        for block in range(1, depth):
            kept, changed = ops.split(x, 2, axis=-1)
            x = interleaved(kept, _branch(changed, half, 1, f"{name}.{block}"))
    return pooled_feature_map(conv_norm(x, head_width, names=conv_and_bn("head")))


def interleaved(first: Tensor, second: Tensor) -> Tensor:
    """The channel shuffle: one channel from each half in turn."""
    _, rows, columns, channels = first.shape
    return layers.Reshape((rows, columns, 2 * channels))(ops.stack([first, second], axis=-1))


def _branch(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    return _filtered(conv_norm(x, filters, names=conv_and_bn(f"{name}.in")), filters, stride, name)


def _filtered(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    channels = x.shape[-1]
    names = conv_and_bn(f"{name}.depthwise")
    x = conv_norm(x, channels, 3, stride, depthwise=True, activation=None, names=names)
    return conv_norm(x, filters, names=conv_and_bn(f"{name}.out"))
