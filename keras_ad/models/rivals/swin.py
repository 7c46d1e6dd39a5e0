"""The Swin Transformer (Liu et al., 2021), under timm's layer names."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers, ops

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import EPSILON, pooled_feature_map
from keras_ad.models.rivals.window_attention import WindowAttention

WIDTH = 96
HEAD_SIZE = 32
PATCH = 4
LAST_SKIP_RATE = 0.1  # Stochastic depth grows to this in the last block.


def swin(pixels: Tensor, depths: Sequence[int]) -> Tensor:
    x = layers.Conv2D(WIDTH, PATCH, PATCH, name="patch_embed.proj")(pixels)
    x = _norm(x, "patch_embed.norm")
    skip_rates = iter(np.linspace(0, LAST_SKIP_RATE, sum(depths)).tolist())
    for stage, depth in enumerate(depths):
        if stage:
            x = _merge_patches(x, f"layers.{stage}.downsample")
        for block in range(depth):
            x = _block(x, block % 2 == 1, next(skip_rates), f"layers.{stage}.blocks.{block}")
    return pooled_feature_map(_norm(x, "norm"))


def _block(grid: Tensor, shifted: bool, skip_rate: float, name: str) -> Tensor:
    width = grid.shape[-1]
    x = _dense(_norm(grid, f"{name}.norm1"), 3 * width, f"{name}.attn.qkv")
    x = WindowAttention(width // HEAD_SIZE, shifted=shifted, name=f"{name}.attn")(x)
    grid = _residual(grid, _dense(x, width, f"{name}.attn.proj"), skip_rate)

    x = _dense(_norm(grid, f"{name}.norm2"), 4 * width, f"{name}.mlp.fc1", activation="gelu")
    return _residual(grid, _dense(x, width, f"{name}.mlp.fc2"), skip_rate)


def _merge_patches(x: Tensor, name: str) -> Tensor:
    _, side, _, width = x.shape
    if side % 2:
        x = layers.ZeroPadding2D(((0, 1), (0, 1)))(x)
    half = (side + 1) // 2
    x = ops.transpose(layers.Reshape((half, 2, half, 2, width))(x), (0, 1, 3, 4, 2, 5))
    x = _norm(layers.Reshape((half, half, 4 * width))(x), f"{name}.norm")
    return _dense(x, 2 * width, f"{name}.reduction", use_bias=False)


def _residual(grid: Tensor, change: Tensor, skip_rate: float) -> Tensor:
    return layers.Add()([grid, layers.Dropout(skip_rate, noise_shape=(None, 1, 1, 1))(change)])


def _dense(
    x: Tensor, units: int, name: str, *, activation: str | None = None, use_bias: bool = True
) -> Tensor:
    start = keras.initializers.RandomNormal(stddev=0.02)
    return layers.Dense(units, activation, use_bias, kernel_initializer=start, name=name)(x)


def _norm(x: Tensor, name: str) -> Tensor:
    return layers.LayerNormalization(epsilon=EPSILON, name=name)(x)
