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
        return self.merge(self.attend(*self._projected(tokens)))

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """The work between the projections. All are `(batch, tokens, width)`, the query scaled."""
        return self._attend_by_head(*map(self._split_heads, (query, key, value)))

    def attention_weights(self, tokens: Tensor, queries: slice = slice(None)) -> Tensor:
        """How the tokens in `queries` attend to all tokens: `(batch, heads, queries, tokens)`."""
        query, key = self._scaled_query(tokens[:, queries]), self.key(tokens)
        return attention_weights(self._split_heads(query), self._split_heads(key))

    def _attend_by_head(self, *query_key_value: Tensor) -> Tensor:
        count = query_key_value[0].shape[2]
        heads = attention(*(ops.reshape(part, (-1, *part.shape[2:])) for part in query_key_value))
        heads = ops.reshape(heads, (-1, self.heads, count, self.head_size))
        return ops.reshape(ops.swapaxes(heads, 1, 2), (-1, count, self.heads * self.head_size))

    def _projected(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self._scaled_query(tokens), self.key(tokens), self.value(tokens)

    def _scaled_query(self, tokens: Tensor) -> Tensor:
        return self.query(tokens) * self.head_size**-0.5

    def _split_heads(self, tokens: Tensor) -> Tensor:
        shape = (-1, tokens.shape[1], self.heads, self.head_size)
        return ops.swapaxes(ops.reshape(tokens, shape), 1, 2)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads}
