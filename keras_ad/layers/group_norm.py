"""Group normalization and ReLU as one operation, with its gradient written out.

Each pass over the map needs only a factor and a shift for each sample and channel, and only the
input is kept for the gradient.
"""

from collections.abc import Callable
from typing import Any

from keras import ops

from keras_ad.layers.fusing import fused, is_bfloat16
from keras_ad.layers.tensors import Tensor, WithGradient

EPSILON = 1e-5
LEAST_FUSED_VALUES = 2**16


def group_norm_relu(cells: Tensor, gamma: Tensor, beta: Tensor, groups: int) -> Tensor:
    """`relu(GroupNormalization(groups, epsilon=EPSILON)(cells))` for `(batch, cells, channels)`."""
    _, count, channels = cells.shape
    compiles = is_bfloat16(cells) and count * channels >= LEAST_FUSED_VALUES

    def run(function: Callable[..., Any], *tensors: Tensor) -> Any:
        return (fused(function) if compiles else function)(*tensors)

    def group_mean(sums: Tensor) -> Tensor:
        by_group = ops.reshape(sums, (-1, groups, channels // groups))
        means = ops.broadcast_to(ops.mean(by_group, -1, keepdims=True), ops.shape(by_group))
        return ops.reshape(means, (-1, 1, channels)) / count

    @ops.custom_gradient
    def forward(x: Tensor, gamma: Tensor, beta: Tensor) -> WithGradient:
        mean, mean_square = map(group_mean, run(_moments, x))
        scale = ops.rsqrt(ops.relu(mean_square - ops.square(mean)) + EPSILON)
        factor = scale * gamma
        shift = beta - mean * factor

        def gradients(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            passed, weighted = run(_through_relu, x, upstream, factor, shift, mean)
            d_beta, d_gamma = _cell_sums(passed), _cell_sums(weighted) * scale
            slope = -ops.square(scale) * group_mean(d_gamma * gamma)
            offset = -scale * group_mean(d_beta * gamma) - slope * mean
            d_x = run(_input_gradient, x, passed, factor, slope, offset)
            return d_x, ops.sum(d_gamma, 0), ops.sum(d_beta, 0)

        return run(_output, x, factor, shift), gradients

    # Indexing also turns the weights into tensors, which a custom gradient needs.
    return forward(cells, gamma[None], beta[None])


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    return ops.sum(_precise(x), 1), ops.sum(ops.square(_precise(x)), 1)


def _output(x: Tensor, factor: Tensor, shift: Tensor) -> Tensor:
    return ops.cast(ops.relu(_precise(x) * factor + shift), x.dtype)


def _through_relu(
    x: Tensor, upstream: Tensor, factor: Tensor, shift: Tensor, mean: Tensor
) -> tuple[Tensor, Tensor]:
    passed = _precise(upstream) * _precise(_precise(x) * factor + shift > 0)
    return ops.cast(passed, x.dtype), ops.cast(passed * (_precise(x) - mean), x.dtype)


def _input_gradient(
    x: Tensor, passed: Tensor, factor: Tensor, slope: Tensor, offset: Tensor
) -> Tensor:
    return ops.cast(_precise(passed) * factor + _precise(x) * slope + offset, x.dtype)


def _cell_sums(x: Tensor) -> Tensor:
    """As a product, which is several times faster than a sum along this axis."""
    return _precise(ops.matmul(ops.ones((ops.shape(x)[0], 1, x.shape[1]), x.dtype), x))


def _precise(x: Tensor) -> Tensor:
    return ops.cast(x, "float32")
