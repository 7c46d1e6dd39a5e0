"""Multi-head self-attention on the fast path."""

from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.linear import Linear
from keras_ad.layers.tensors import Shape, Tensor
from keras_ad.layers.tiled_attention import attention, attention_weights


@keras.saving.register_keras_serializable("keras_ad")
class SelfAttention(layers.Layer):
    """What `MultiHeadAttention(heads, width // heads)(x, x)` computes, in linear memory.

    Input and output: `(batch, tokens, width)`, with a fixed number of tokens.
    """

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def build(self, input_shape: Shape) -> None:
        _, tokens, width = input_shape
        if tokens is None or width % self.heads:
            raise ValueError(
                f"SelfAttention with {self.heads} heads needs a known number of tokens and a "
                f"width that is a multiple of {self.heads}, but got the shape {input_shape}."
            )
        self.head_size = width // self.heads

        def projection(name: str) -> Linear:
            dense = Linear(width, trainable=self.trainable, dtype=self.dtype_policy, name=name)
            dense.build(input_shape)
            return dense

        self.query = projection("query")
        self.key = projection("key")
        self.value = projection("value")
        self.merge = projection("merge")

    def call(self, tokens: Tensor) -> Tensor:
        count = tokens.shape[1]
        query, key, value = (
            ops.reshape(self._split_heads(projected), (-1, count, self.head_size))
            for projected in (self._scaled_query(tokens), self.key(tokens), self.value(tokens))
        )
        heads = ops.reshape(attention(query, key, value), (-1, self.heads, count, self.head_size))
        return self.merge(ops.reshape(ops.swapaxes(heads, 1, 2), (-1, *tokens.shape[1:])))

    def attention_weights(self, tokens: Tensor, queries: slice = slice(None)) -> Tensor:
        """How the tokens in `queries` attend to all tokens: `(batch, heads, queries, tokens)`."""
        query, key = self._scaled_query(tokens[:, queries]), self.key(tokens)
        return attention_weights(self._split_heads(query), self._split_heads(key))

    def _scaled_query(self, tokens: Tensor) -> Tensor:
        return self.query(tokens) * self.head_size**-0.5

    def _split_heads(self, tokens: Tensor) -> Tensor:
        shape = (-1, tokens.shape[1], self.heads, self.head_size)
        return ops.swapaxes(ops.reshape(tokens, shape), 1, 2)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads}
