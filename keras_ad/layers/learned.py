"""Learned values that are the same for every sample."""

import keras
from keras import initializers, layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class LearnedQuery(layers.Layer):
    """One learned vector, repeated for each sample.

    Input: `(batch, tokens, width)`, for its shape alone. Output: `(batch, width)`.
    """

    def build(self, input_shape: Shape) -> None:
        self.query = self.add_weight(
            input_shape[2:], initializers.RandomNormal(stddev=0.02), name="query"
        )

    def call(self, tokens: Tensor) -> Tensor:
        return ops.tile(self.query[None], (ops.shape(tokens)[0], 1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, _, width = input_shape
        return batch, width


@keras.saving.register_keras_serializable("keras_ad")
class PositionEmbedding(layers.Layer):
    """Add a learned vector to each token. Input and output: `(batch, tokens, width)`."""

    def build(self, input_shape: Shape) -> None:
        self.position = self.add_weight(
            input_shape[1:], initializers.RandomNormal(stddev=0.02), name="position"
        )

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.position

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
