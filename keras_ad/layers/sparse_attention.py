"""Self-attention within clusters of tokens."""

import keras
from keras import ops

from keras_ad.layers.kmeans import cluster_count, kmeans
from keras_ad.layers.scheduling import ON_TENSORFLOW
from keras_ad.layers.self_attention import SelfAttention
from keras_ad.layers.tensors import Tensor
from keras_ad.layers.tiled_attention import attention_weights, excluding

if ON_TENSORFLOW:
    from keras_ad.layers.cluster_attention import cluster_attention

LEAST_TOKENS_TO_SKIP = 32


@keras.saving.register_keras_serializable("keras_ad")
class SparseAttention(SelfAttention):
    """`SelfAttention` in which each token attends only to the tokens of its own cluster.

    Each sample's n queries, with all heads together, are put into log2(n) clusters by K-means.
    No gradient passes through the choice. The pairs between clusters are never computed, except
    under a mask: below `LEAST_TOKENS_TO_SKIP` tokens, where that is less work, and on back ends
    other than TensorFlow, which need every shape in advance.
    """

    kmeans = staticmethod(kmeans)

    def call(self, tokens: Tensor, training: bool = False) -> Tensor:
        return self.merge(self.attend(*self._projected(tokens), training=bool(training)))

    def clusters(self, tokens: Tensor) -> Tensor:
        """The number of each token's cluster: `(batch, tokens)`."""
        return self.kmeans(self._scaled_query(tokens))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, training: bool = False) -> Tensor:
        count = query.shape[1]
        if count == 1:
            # All the weight is on the token itself. The others stay in, to get a gradient of zero.
            return value + 0 * (query + key)
        if cluster_count(count) == 1:
            return super().attend(query, key, value)
        if ON_TENSORFLOW and count >= LEAST_TOKENS_TO_SKIP:
            return cluster_attention(query, key, value, self.kmeans(query), self.heads, training)
        return self._attend_by_head(*self._masked(query, key), self._split_heads(value))

    def attention_weights(self, tokens: Tensor, queries: slice = slice(None)) -> Tensor:
        query, key = self._masked(self._scaled_query(tokens), self.key(tokens))
        return attention_weights(query[:, :, queries], key)

    def _masked(self, query: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
        """By head, with columns that make their product exclude the pairs between clusters."""
        member = ops.one_hot(self.kmeans(query), cluster_count(query.shape[1]), dtype=query.dtype)
        member = ops.repeat(member[:, None], self.heads, axis=1)
        return (
            ops.concatenate([self._split_heads(query), member], -1),
            ops.concatenate([self._split_heads(key), excluding(member)], -1),
        )
