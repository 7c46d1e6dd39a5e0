"""Coarse maps of the tissues in a T1 image. Nothing in them is learned."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor

# Where each tissue begins, as a share of white matter's brightness.
TISSUES = {"brain": 0.42, "white matter": 0.8}
SOFTNESS = 0.1
# A mean that weights each voxel by this power of itself is white matter's.
WHITE_POWER = 8
SHARE_OF_OTHER_SLICES = 0.1


@keras.saving.register_keras_serializable("keras_ad")
class TissueMaps(layers.Layer):
    """The share of each cell that is brain, and not fluid; and the share that is white matter.

    Each slice is measured against its own white matter, which takes out the scanner's scale and
    much of a bias field. NaN stays NaN.

    Input: `(batch, regions, slices, rows, columns)`, with air at 0.
    Output: `(batch, regions, slices // cell[0], rows // cell[1], columns // cell[2], 2)`.
    """

    def __init__(self, cell: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.cell = tuple(cell)

    def call(self, crops: Tensor) -> Tensor:
        _, *shape = self.compute_output_shape(crops.shape)
        _, deep, high, wide, tissues = shape
        thickness = self.cell[0]
        stacks = ops.reshape(crops, (-1, *crops.shape[2:]))[:, : deep * thickness]
        slices = ops.reshape(stacks / _white_level(stacks), (-1, *crops.shape[3:], 1))
        above = (slices - ops.convert_to_tensor(list(TISSUES.values()))) / (2 * SOFTNESS)
        # Not every back end's `clip` keeps NaN.
        shares = (ops.abs(above + 0.5) - ops.abs(above - 0.5) + 1) / 2
        squares = ops.average_pool(shares, self.cell[1:], self.cell[1:])
        cells = ops.mean(ops.reshape(squares, (-1, thickness, high * wide * tissues)), axis=1)
        return ops.reshape(cells, (-1, *shape))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, regions, *sizes = input_shape
        grid = (size // cell for size, cell in zip(sizes, self.cell, strict=True))
        return batch, regions, *grid, len(TISSUES)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cell": list(self.cell)}


def _white_level(stacks: Tensor) -> Tensor:
    """A slice with little white matter leans on the others of its region."""

    def total(values: Tensor) -> Tensor:
        own = ops.sum(values, axis=(2, 3), keepdims=True)
        return own + SHARE_OF_OTHER_SLICES * ops.mean(own, axis=1, keepdims=True) + 1e-20

    weights = stacks**WHITE_POWER
    return total(weights * stacks) / total(weights)
