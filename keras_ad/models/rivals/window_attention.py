"""Swin's attention within windows."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor

WINDOW = 7
_OFFSETS = 2 * WINDOW - 1  # Along one axis, between two tokens of a window.
_BLOCKED = -1e4


@keras.saving.register_keras_serializable("keras_ad")
class WindowAttention(layers.Layer):
    """Attention within 7x7 windows, with a learned bias for each offset between two tokens.

    Input: `(batch, side, side, 3 * width)`, the queries, keys and values side by side.
    Output: `(batch, side, side, width)`.

    `shifted` windows start three tokens in. The grid's edges cut windows short, so the same
    weights serve a grid of any size. A grid that fits in one window is never shifted.
    """

    def __init__(self, heads: int, *, shifted: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.shifted = shifted

    def build(self, input_shape: Shape) -> None:
        self.side = input_shape[1]
        self.window = min(WINDOW, self.side)
        self.shift = WINDOW // 2 if self.shifted and self.side > WINDOW else 0
        self.across = -(-self.side // self.window)
        self.offset_bias = self.add_weight(
            shape=(_OFFSETS**2, self.heads),
            initializer=keras.initializers.RandomNormal(stddev=0.02),
            name="relative_position_bias_table",
        )

    def call(self, grid: Tensor) -> Tensor:
        head_size = grid.shape[-1] // (3 * self.heads)
        by_head = (-1, self.across**2, self.window**2, 3 * self.heads, head_size)
        windows = ops.swapaxes(ops.reshape(self._windows(grid), by_head), 2, 3)
        query, key, value = ops.split(windows, 3, axis=2)

        bias = ops.transpose(ops.take(self.offset_bias, self._offsets(), axis=0), (2, 0, 1))
        bias = bias + ops.cast(self._barriers()[:, None], bias.dtype)
        scores = ops.einsum("bwhqd,bwhkd->bwhqk", query * head_size**-0.5, key) + bias
        attended = ops.einsum("bwhqk,bwhkd->bwqhd", ops.softmax(scores), value)
        return self._grid(attended, self.heads * head_size)

    def _windows(self, grid: Tensor) -> Tensor:
        """`(batch, window row, window column, row, column, channels)`; short windows wrap round."""
        extra = (0, self.across * self.window - self.side)
        if any(extra):
            grid = ops.pad(grid, ((0, 0), extra, extra, (0, 0)))
        if self.shift:
            grid = ops.roll(grid, (-self.shift, -self.shift), (1, 2))
        split = (-1, self.across, self.window, self.across, self.window, grid.shape[-1])
        return ops.swapaxes(ops.reshape(grid, split), 2, 3)

    def _grid(self, windows: Tensor, width: int) -> Tensor:
        split = (-1, self.across, self.across, self.window, self.window, width)
        padded = self.across * self.window
        grid = ops.swapaxes(ops.reshape(windows, split), 2, 3)
        grid = ops.reshape(grid, (-1, padded, padded, width))
        if self.shift:
            grid = ops.roll(grid, (self.shift, self.shift), (1, 2))
        return grid[:, : self.side, : self.side]

    def _offsets(self) -> np.ndarray:
        """The row of the bias table for each query and key of a window."""
        rows, columns = np.divmod(np.arange(self.window**2), self.window)
        down, right = (np.subtract.outer(axis, axis) + WINDOW - 1 for axis in (rows, columns))
        return down * _OFFSETS + right

    def _barriers(self) -> np.ndarray:
        """`(windows, queries, keys)`: keeps apart what only wrapping or padding put together."""
        places = np.arange(self.across * self.window)
        parts = np.where(places < self.side, places >= self.shift, 2)
        parts = np.roll(parts, -self.shift).reshape(self.across, self.window)
        regions = 3 * parts[:, None, :, None] + parts[None, :, None, :]
        regions = regions.reshape(self.across**2, self.window**2)
        return np.where(regions[:, :, None] == regions[:, None, :], 0, _BLOCKED).astype("float32")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], input_shape[-1] // 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads, "shifted": self.shifted}
