"""Exact attention in memory that is linear in the tokens.

Each head is worked through in tiles of query rows that fit a core's cache. No tile's weights are
kept: the gradient computes them again.
"""

import math

from keras import ops

from keras_ad.layers.scheduling import after, side_by_side
from keras_ad.layers.tensors import Tensor, WithGradient

TILE_ROWS = 256


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(query key^T) value, for tensors of shape (heads, tokens, size)."""
    if query.shape[1] <= TILE_ROWS:
        return ops.matmul(attention_weights(query, key), value)
    return _tiled_attention(query, key, value)


def attention_weights(query: Tensor, key: Tensor) -> Tensor:
    return ops.softmax(ops.matmul(query, ops.swapaxes(key, -1, -2)))


@ops.custom_gradient
def _tiled_attention(query: Tensor, key: Tensor, value: Tensor) -> WithGradient:
    (output,) = side_by_side(_head_output, (query, key, value), outputs=1)

    def gradients(upstream: Tensor) -> tuple[Tensor, ...]:
        return side_by_side(_head_gradients, (query, key, value, output, upstream), outputs=3)

    return output, gradients


def _head_output(head: tuple[Tensor, ...]) -> tuple[Tensor]:
    query, key, value = head
    key_t = ops.transpose(key)
    outputs: list[Tensor] = []
    for rows in _tiles(query.shape[0]):
        with after(*outputs[-1:]):
            outputs.append(ops.softmax(query[rows] @ key_t) @ value)
    return (ops.concatenate(outputs),)


def _head_gradients(head: tuple[Tensor, ...]) -> tuple[Tensor, Tensor, Tensor]:
    query, key, value, output, upstream = head
    # The scores' gradient is weights * (upstream value^T - row_sum). One more column on each
    # factor lets the matrix product do the subtraction, which saves a pass over every tile.
    row_sum = ops.einsum("ts,ts->t", ops.cast(output, "float32"), ops.cast(upstream, "float32"))
    upstream_and_sum = ops.concatenate([upstream, ops.cast(-row_sum[:, None], query.dtype)], 1)
    value_t_and_ones = ops.pad(ops.transpose(value), [[0, 1], [0, 0]], constant_values=1)
    query_t, key_t, upstream_t = map(ops.transpose, (query, key, upstream))

    d_query: list[Tensor] = []
    d_key_t = d_value_t = ops.zeros_like(key_t)
    for rows in _tiles(query.shape[0]):
        with after(d_key_t):
            weights = ops.softmax(query[rows] @ key_t)
            d_value_t = d_value_t + upstream_t[:, rows] @ weights
        with after(d_value_t):
            d_scores = (upstream_and_sum[rows] @ value_t_and_ones) * weights
            d_query.append(d_scores @ key)
        with after(d_query[-1]):
            d_key_t = d_key_t + query_t[:, rows] @ d_scores
    return ops.concatenate(d_query), ops.transpose(d_key_t), ops.transpose(d_value_t)


def _tiles(tokens: int) -> list[slice]:
    rows = math.ceil(tokens / math.ceil(tokens / TILE_ROWS))
    return [slice(start, start + rows) for start in range(0, tokens, rows)]
