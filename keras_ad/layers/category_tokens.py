"""One token for each category, such as sex or genotype."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import initializers, layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class CategoryTokens(layers.Layer):
    """A lookup table for each column, with one more row for whatever is not one of its codes.

    Input: `(batch, columns)`, coded 0 to `counts[column] - 1`. Outputs: `(batch, columns, width)`,
    and whether a sample has any known code, `(batch,)`.
    """

    def __init__(self, counts: Sequence[int], width: int, **kwargs: Any) -> None:
        # bfloat16 would round large codes.
        super().__init__(**kwargs | {"dtype": "float32"})
        self.counts = tuple(counts)
        self.width = width

    def build(self, input_shape: Shape) -> None:
        shape = (sum(self.counts) + len(self.counts), self.width)
        self.table = self.add_weight(shape, initializers.RandomNormal(stddev=1.0), name="table")

    def call(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        rows, is_known = self._rows(codes)
        # A product, because a lookup's sparse gradient is not taken by every optimizer.
        tokens = ops.matmul(ops.one_hot(rows, self.table.shape[0]), self.table)
        return tokens, ops.any(is_known, axis=1)

    def fill_unlearned(self, codes: np.ndarray) -> None:
        """Each row that no training person used becomes their mean token for that column."""
        table, rows = self.table.numpy(), ops.convert_to_numpy(self._rows(codes)[0])
        means = np.repeat(table[rows].mean(0), np.add(self.counts, 1), axis=0)
        self.table.assign(np.where(np.isin(range(len(table)), rows)[:, None], table, means))

    def _rows(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        counts = np.array(self.counts, "float32")
        is_known = (codes >= 0) & (codes < counts) & ops.equal(codes, ops.floor(codes))
        first_rows = np.cumsum(counts + 1) - (counts + 1)
        return ops.cast(ops.where(is_known, codes, counts) + first_rows, "int32"), is_known

    def compute_output_spec(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        return (
            keras.KerasTensor((*codes.shape, self.width), self.compute_dtype),
            keras.KerasTensor(codes.shape[:1], "bool"),
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "counts": self.counts, "width": self.width}
