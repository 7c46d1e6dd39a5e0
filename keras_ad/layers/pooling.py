"""A learned weighted mean of the tokens."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class AttentionPooling(layers.Layer):
    """The sum in equation 7, with weights from a softmax over one learned score a token.

    Input: `(batch, tokens, width)`. Outputs: the mean, `(batch, width)`, and its weights,
    `(batch, tokens)`.

    Args:
        group_sizes: Lengths of the runs of tokens that start with equal shares of the weight, so
            that three clinical values are not drowned by thousands of tubelets. By default every
            token starts with the same share.
    """

    def __init__(self, group_sizes: Sequence[int] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.group_sizes = group_sizes and tuple(group_sizes)

    def build(self, input_shape: Shape) -> None:
        self.scorer = self.add_weight((input_shape[2], 1), "zeros", name="scorer")

    def call(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        scores = ops.matmul(tokens, self.scorer)[..., 0]
        if self.group_sizes:
            scores -= ops.cast(np.repeat(np.log(self.group_sizes), self.group_sizes), scores.dtype)
        weights = ops.softmax(scores)
        return ops.matmul(weights[:, None], tokens)[:, 0], weights

    def compute_output_shape(self, input_shape: Shape) -> tuple[Shape, Shape]:
        batch, tokens, width = input_shape
        return (batch, width), (batch, tokens)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "group_sizes": self.group_sizes}
