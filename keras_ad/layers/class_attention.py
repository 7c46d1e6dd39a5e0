"""Attention from a single query."""

import keras
from keras import ops

from keras_ad.layers.self_attention import SelfAttention
from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class ClassAttention(SelfAttention):
    """The first token of what `SelfAttention` computes, with the same weights.

    No key or value is formed: the key kernel is folded into the one query, and the value kernel is
    applied after the weighted sum.

    Input: `(batch, tokens, width)`. Output: `(batch, width)`.
    """

    def call(self, tokens: Tensor) -> Tensor:
        return self._attend(tokens[:, 0], tokens)

    def _attend(self, asking: Tensor, tokens: Tensor) -> Tensor:
        by_head = (self.heads, self.head_size)
        query = ops.reshape(self._scaled_query(asking), (-1, *by_head))
        key_kernel, value_kernel = (
            ops.reshape(projection.kernel, (-1, *by_head)) for projection in (self.key, self.value)
        )
        folded = ops.einsum("bhs,whs->bhw", query, key_kernel)
        # The softmax cancels this shift, but optimizers expect a gradient for every weight.
        shift = ops.sum(query * ops.reshape(self.key.bias, by_head), -1, keepdims=True)
        weights = ops.softmax(ops.einsum("bhw,btw->bht", folded, tokens) + shift)
        heads = ops.einsum("bhw,whs->bhs", ops.matmul(weights, tokens), value_kernel)
        return self.merge(ops.reshape(heads, (-1, tokens.shape[2])) + self.value.bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, _, width = input_shape
        return batch, width


@keras.saving.register_keras_serializable("keras_ad")
class CrossAttention(ClassAttention):
    """`MultiHeadAttention` from one query to the tokens, in the way of `ClassAttention`.

    Inputs: `[(batch, width), (batch, tokens, width)]`. Output: `(batch, width)`.
    """

    def build(self, input_shapes: Shape) -> None:
        super().build(input_shapes[1])

    def call(self, query_and_tokens: list[Tensor]) -> Tensor:
        return self._attend(*query_and_tokens)

    def compute_output_shape(self, input_shapes: Shape) -> Shape:
        return input_shapes[0]
