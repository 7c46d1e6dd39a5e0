"""Where the tokens of each cluster are, in a batch of shape `(batch, tokens, width)`."""

from typing import NamedTuple

import tensorflow as tf

from keras_ad.layers.kmeans import cluster_count
from keras_ad.layers.tensors import Tensor
from keras_ad.layers.tiled_attention import TILE_ROWS

# oneDNN compiles and keeps a kernel for each shape that it meets, so the shapes must be few.
ROW_STEP = 16


class ClusterLayout(NamedTuple):
    """The occupied clusters of all samples, each padded to a whole number of equal tiles."""

    order: Tensor
    """The batch's tokens, sorted by sample and cluster."""
    starts: Tensor
    sizes: Tensor
    padded_sizes: Tensor
    tile_rows: Tensor

    @staticmethod
    def of(clusters: Tensor) -> "ClusterLayout":
        tokens = clusters.shape[1]
        first_tokens = tf.range(tf.shape(clusters)[0])[:, None] * tokens
        order = tf.reshape(tf.argsort(clusters, stable=True) + first_tokens, [-1])
        member = tf.one_hot(clusters, cluster_count(tokens), dtype=tf.int32)
        sizes = tf.reshape(tf.reduce_sum(member, 1), [-1])
        sizes = tf.boolean_mask(sizes, sizes > 0)
        tiles = _divided_up(sizes, TILE_ROWS)
        rows = _divided_up(sizes, tiles * ROW_STEP) * ROW_STEP
        return ClusterLayout(order, tf.cumsum(sizes, exclusive=True), sizes, tiles * rows, rows)

    def real(self, index: Tensor, dtype: tf.DType) -> Tensor:
        """`(1, rows, 1)`: 1 for a cluster's tokens and 0 for its padding."""
        real = tf.range(self.padded_sizes[index]) < self.sizes[index]
        return tf.reshape(tf.cast(real, dtype), (1, -1, 1))

    def take(self, index: Tensor, heads: int, *batches: Tensor) -> list[Tensor]:
        """A cluster's part of each batch, as `(heads, rows, size)`."""
        width, rows = batches[0].shape[-1], tf.range(self.padded_sizes[index])
        # The padding repeats a member, so that no other sample's NaN can come in.
        tokens = tf.gather(self.order, self.starts[index] + tf.minimum(rows, self.sizes[index] - 1))
        # Whole tokens are the faster to fetch from memory, and a gather the faster transposition.
        whole = (tf.gather(tf.reshape(batch, (-1, width)), tokens) for batch in batches)
        by_head = rows * heads + tf.range(heads)[:, None]
        return [tf.gather(tf.reshape(part, (-1, width // heads)), by_head) for part in whole]

    def by_token(self, index: Tensor, *parts: Tensor) -> list[Tensor]:
        """From `(heads, rows, size)` to `(tokens, heads, size)`, without the padding."""
        heads, _, size = parts[0].shape
        places = tf.range(self.sizes[index])[:, None] + tf.range(heads) * self.padded_sizes[index]
        return [tf.gather(tf.reshape(part, (-1, size)), places) for part in parts]

    def put_back(self, parts: tf.TensorArray, like: Tensor) -> Tensor:
        """The batch from what `by_token` gave for each cluster."""
        tokens = tf.gather(parts.concat(), tf.math.invert_permutation(self.order))
        return tf.reshape(tokens, tf.shape(like))


def _divided_up(amount: Tensor, by: Tensor) -> Tensor:
    return (amount + by - 1) // by
