"""Coarse maps of the tissues in a T1 image. Nothing in them is learned."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor

MAPS = ("outline", "brain", "grey", "white", "edges")
# Where one tissue gives way to the next, as a share of white matter's brightness.
AIR_TO_FLUID, FLUID_TO_GREY, GREY_TO_WHITE = 0.08, 0.42, 0.8
SOFTNESS = 0.1
# A mean that weights each voxel by this power of itself is white matter's.
WHITE_POWER = 8
SHARE_OF_OTHER_SLICES = 0.1


@keras.saving.register_keras_serializable("keras_ad")
class TissueMaps(layers.Layer):
    """Each cell's share of each tissue, and the strength of its edges, in the order of `MAPS`.

    Each slice is measured against its own white matter, which takes out the scanner's scale and
    much of a bias field. NaN stays NaN.

    Input: `(batch, regions, slices, rows, columns)`, with air at 0.
    Output: `(batch, regions, slices // cell[0], rows // cell[1], columns // cell[2], 5)`.
    """

    def __init__(self, cell: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.cell = tuple(cell)

    def call(self, crops: Tensor) -> Tensor:
        _, regions, deep, high, wide, _ = self.compute_output_shape(crops.shape)
        thickness, size = self.cell[0], crops.shape[3:]
        stacks = ops.reshape(crops, (-1, *crops.shape[2:]))[:, : deep * thickness]
        slices = ops.reshape(stacks / _white_level(stacks), (-1, *size, 1))

        outline, brain, white = (
            ops.clip(0.5 + (slices - limit) / (2 * min(limit, SOFTNESS)), 0, 1)
            for limit in (AIR_TO_FLUID, FLUID_TO_GREY, GREY_TO_WHITE)
        )
        maps = ops.concatenate([outline, brain, brain - white, white, _edges(slices)], -1)
        squares = ops.average_pool(maps, self.cell[1:], self.cell[1:])
        cells = ops.mean(ops.reshape(squares, (-1, thickness, high * wide * len(MAPS))), axis=1)
        return ops.reshape(cells, (-1, regions, deep, high, wide, len(MAPS)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, regions, *sizes = input_shape
        grid = (size // cell for size, cell in zip(sizes, self.cell, strict=True))
        return batch, regions, *grid, len(MAPS)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cell": list(self.cell)}


def _white_level(stacks: Tensor) -> Tensor:
    """A slice with little white matter leans on the others of its region."""

    def total(values: Tensor) -> Tensor:
        own = ops.sum(values, axis=(2, 3), keepdims=True)
        return own + SHARE_OF_OTHER_SLICES * ops.mean(own, axis=1, keepdims=True) + 1e-20

    weights = stacks**WHITE_POWER
    return total(weights * stacks) / total(weights)


def _edges(slices: Tensor) -> Tensor:
    around = ops.pad(slices, ((0, 0), (1, 1), (1, 1), (0, 0)), "symmetric")
    down = around[:, 2:, 1:-1] - around[:, :-2, 1:-1]
    across = around[:, 1:-1, 2:] - around[:, 1:-1, :-2]
    return ops.sqrt(down * down + across * across + keras.config.epsilon())
