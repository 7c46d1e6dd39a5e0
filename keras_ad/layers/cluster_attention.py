"""Attention within clusters of any size, which skips the pairs between them.

Each cluster is gathered and worked through in tiles of query rows, with all its heads at once.
The shapes depend on the data, which only TensorFlow's graphs allow. They depend on nothing but the
cluster, so neither does the rounding.

Training keeps the weights of each cluster's first tile, which is often its only one; the gradient
computes the others again. So memory is linear in the tokens however uneven the clusters are.
"""

from collections.abc import Callable, Sequence
from functools import partial

import tensorflow as tf

from keras_ad.layers.cluster_layout import ClusterLayout
from keras_ad.layers.scheduling import items_in_hand, traced_once
from keras_ad.layers.tensors import Tensor, WithGradient
from keras_ad.layers.tiled_attention import attention_weights, excluding, tile_gradients

Tile = Callable[[slice, Tensor], Sequence[Tensor]]


def cluster_attention(
    query: Tensor, key: Tensor, value: Tensor, clusters: Tensor, heads: int, training: bool
) -> Tensor:
    """For tensors of shape `(batch, tokens, width)`, and `clusters` of shape `(batch, tokens)`.

    Outside training nothing is kept for the gradient, which then repeats the forward pass.
    A SavedModel could not hold a gradient that reads the kept arrays.
    """

    @tf.custom_gradient
    def attend(*inputs: Tensor) -> WithGradient:
        # A tape that saw the inputs go in would trace a gradient of its own.
        unwatched = map(tf.stop_gradient, inputs)
        forward = partial(traced_once(within_clusters), *unwatched, clusters, heads)
        output, *state = forward(keep=training)

        def gradients(upstream: Tensor) -> list[Tensor]:
            layout, kept = state if training else forward(keep=True)[1:]
            return traced_once(_gradients)(upstream, layout, kept, heads)

        return output, gradients

    return attend(query, key, value)


def within_clusters(
    queries: Tensor, keys: Tensor, values: Tensor, clusters: Tensor, heads: int, keep: bool
) -> tuple[Tensor, ClusterLayout, list[Tensor]]:
    """The output, and what the gradient needs."""
    layout = ClusterLayout.of(clusters)

    def one_cluster(index: Tensor) -> list[Tensor]:
        query, key, value = layout.take(index, heads, queries, keys, values)
        weights = _tile_weights(query, key, layout.real(index, query.dtype))
        first_weights = weights(slice(layout.tile_rows[index]))
        (output,) = _over_tiles(lambda _, tile: [tile @ value], first_weights, weights)
        kept = [query, key, value, output, first_weights] if keep else []
        return [*layout.by_token(index, output), *kept]

    output, *kept = _over_clusters(one_cluster, layout, queries.dtype, outputs=6 if keep else 1)
    return layout.put_back(output, like=queries), layout, [array.flow for array in kept]


def _gradients(
    upstreams: Tensor, layout: ClusterLayout, kept: list[Tensor], heads: int
) -> list[Tensor]:
    arrays = [tf.TensorArray(upstreams.dtype, flow=flow, infer_shape=False) for flow in kept]

    def one_cluster(index: Tensor) -> list[Tensor]:
        (upstream,) = layout.take(index, heads, upstreams)
        *by_head, first_weights = (array.read(index) for array in arrays)
        query, key, value, output = (tf.ensure_shape(part, upstream.shape) for part in by_head)
        first_weights.set_shape((heads, None, None))
        real = layout.real(index, upstream.dtype)
        tile = tile_gradients(query, key, value, output, upstream * real)
        gradients = _over_tiles(tile, first_weights, _tile_weights(query, key, real))
        return layout.by_token(index, *gradients)

    gradients = _over_clusters(one_cluster, layout, upstreams.dtype, outputs=3)
    return [layout.put_back(gradient, like=upstreams) for gradient in gradients]


def _over_clusters(
    function: Callable[[Tensor], list[Tensor]], layout: ClusterLayout, dtype: tf.DType, outputs: int
) -> list[tf.TensorArray]:
    count = tf.size(layout.sizes)

    def turn(index: Tensor, arrays: list[tf.TensorArray]) -> tuple[Tensor, list[tf.TensorArray]]:
        results = zip(arrays, function(index), strict=True)
        return index + 1, [array.write(index, result) for array, result in results]

    empty = [tf.TensorArray(dtype, count, infer_shape=False) for _ in range(outputs)]
    # Twice as many, since a small cluster often waits for a large one before it.
    return tf.while_loop(
        lambda index, _: index < count, turn, (0, empty), parallel_iterations=2 * items_in_hand()
    )[1]


def _over_tiles(
    tile: Tile, first_weights: Tensor, weights: Callable[[slice], Tensor]
) -> Sequence[Tensor]:
    """The tiles' first results are joined, and the others added up."""
    _, rows, end = tf.unstack(tf.shape(first_weights))

    def turn(start: Tensor, joined: Tensor, *sums: Tensor) -> list[Tensor]:
        these = slice(start, start + rows)
        result, *terms = tile(these, weights(these))
        return [start + rows, tf.concat([joined, result], 1), *map(tf.add, sums, terms)]

    first = [rows, *tile(slice(rows), first_weights)]
    shapes = [tensor.shape for tensor in first]
    return tf.while_loop(lambda start, *_: start < end, turn, first, shapes, 1)[1:]


def _tile_weights(query: Tensor, key: Tensor, real: Tensor) -> Callable[[slice], Tensor]:
    def weights(rows: slice) -> Tensor:
        # One more column on each factor excludes the keys that are only padding.
        excluded = tf.tile(excluding(real), (key.shape[0], 1, 1))
        query_and_ones = tf.concat([query[:, rows], tf.ones_like(excluded[:, rows])], -1)
        return attention_weights(query_and_ones, tf.concat([key, excluded], -1))

    return weights
