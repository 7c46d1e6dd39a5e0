"""Self-attention within clusters of tokens."""

import keras
from keras import ops

from keras_ad.layers.kmeans import kmeans
from keras_ad.layers.self_attention import SelfAttention
from keras_ad.layers.tensors import Tensor


@keras.saving.register_keras_serializable("keras_ad")
class SparseAttention(SelfAttention):
    """`SelfAttention` in which a token attends only to its own K-means cluster of queries."""

    def call(self, tokens: Tensor) -> Tensor:
        heads = self.attention_weights(tokens) @ self._split_heads(self.value(tokens))
        return self.merge(ops.reshape(ops.swapaxes(heads, 1, 2), (-1, *tokens.shape[1:])))

    def clusters(self, tokens: Tensor) -> Tensor:
        """Each token's cluster: `(batch, tokens)`."""
        return kmeans(self._scaled_query(tokens), max(1, tokens.shape[1].bit_length() - 1))

    def attention_weights(self, tokens: Tensor, queries: slice = slice(None)) -> Tensor:
        clusters = self.clusters(tokens)[:, None]
        together = ops.equal(clusters[:, :, queries, None], clusters[:, :, None])
        query, key = map(self._split_heads, (self._scaled_query(tokens), self.key(tokens)))
        scores = query[:, :, queries] @ ops.swapaxes(key, -1, -2)
        return ops.softmax(ops.where(together, scores, ops.cast(-1e30, scores.dtype)))
