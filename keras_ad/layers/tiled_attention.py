"""Exact attention in memory that is linear in the tokens.

Each head is worked through in tiles of query rows that fit a core's cache. No tile's weights are
kept: the gradient computes them again.
"""

import math
from collections.abc import Callable

from keras import ops
from keras.backend import standardize_dtype

from keras_ad.layers.scheduling import after, side_by_side
from keras_ad.layers.tensors import Tensor, WithGradient

TILE_ROWS = 256


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(query key^T) value, for tensors of shape (heads, tokens, size)."""
    if query.shape[1] <= TILE_ROWS:
        return ops.matmul(attention_weights(query, key), value)
    return _tiled_attention(query, key, value)


def attention_weights(query: Tensor, key: Tensor) -> Tensor:
    return ops.softmax(ops.matmul(query, _transposed(key)))


def excluding(allowed: Tensor) -> Tensor:
    """A term for the scores: 0 where `allowed` is 1, and too low for any weight where it is 0."""
    # Not infinity, because it is multiplied by zero.
    return (1 - allowed) * (-3e4 if standardize_dtype(allowed.dtype) == "float16" else -1e30)


def tile_gradients(
    query: Tensor, key: Tensor, value: Tensor, output: Tensor, upstream: Tensor
) -> Callable[[slice, Tensor], tuple[Tensor, Tensor, Tensor]]:
    """A function of a tile's rows and weights, for tensors of shape `(..., tokens, size)`.

    It returns those rows of the query's gradient, and the tile's terms of the key's and value's.
    """
    # The scores' gradient is weights * (upstream value^T - row_sum). One more column on each
    # factor lets the matrix product do the subtraction, which saves a pass over every tile.
    row_sum = ops.sum(output * upstream, -1, keepdims=True)
    upstream_and_sum = ops.concatenate([upstream, -row_sum], -1)
    value_and_ones = ops.concatenate([value, ops.ones_like(row_sum)], -1)

    def gradients(rows: slice, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        d_scores = (upstream_and_sum[..., rows, :] @ _transposed(value_and_ones)) * weights
        with after(d_scores):
            d_value = _transposed(weights) @ upstream[..., rows, :]
        with after(d_value):
            d_query = d_scores @ key
        with after(d_query):
            return d_query, _transposed(d_scores) @ query[..., rows, :], d_value

    return gradients


@ops.custom_gradient
def _tiled_attention(query: Tensor, key: Tensor, value: Tensor) -> WithGradient:
    (output,) = side_by_side(_head_output, (query, key, value), (query.dtype,))

    def gradients(upstream: Tensor) -> tuple[Tensor, ...]:
        tensors = (query, key, value, output, upstream)
        return side_by_side(_head_gradients, tensors, (query.dtype,) * 3)

    return output, gradients


def _head_output(head: tuple[Tensor, ...]) -> tuple[Tensor]:
    query, key, value = head
    outputs: list[Tensor] = []
    for rows in _tiles(query.shape[0]):
        with after(*outputs[-1:]):
            outputs.append(attention_weights(query[rows], key) @ value)
    return (ops.concatenate(outputs),)


def _head_gradients(head: tuple[Tensor, ...]) -> tuple[Tensor, Tensor, Tensor]:
    query, key, value, *_ = head
    gradients = tile_gradients(*head)
    d_query: list[Tensor] = []
    d_key, d_value = ops.zeros_like(key), ops.zeros_like(value)
    for rows in _tiles(query.shape[0]):
        with after(d_key):
            d_rows, key_term, value_term = gradients(rows, attention_weights(query[rows], key))
        d_query.append(d_rows)
        d_key, d_value = d_key + key_term, d_value + value_term
    return ops.concatenate(d_query), d_key, d_value


def _tiles(tokens: int) -> list[slice]:
    rows = math.ceil(tokens / math.ceil(tokens / TILE_ROWS))
    return [slice(start, start + rows) for start in range(0, tokens, rows)]


def _transposed(matrices: Tensor) -> Tensor:
    return ops.swapaxes(matrices, -1, -2)
