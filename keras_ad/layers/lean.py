"""Two stock layers with their gradients written out.

Automatic differentiation keeps four copies of the tokens for each; these keep one.
"""

import math
from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.fusing import fused, worth_fusing
from keras_ad.layers.tensors import Shape, Tensor, WithGradient


@keras.saving.register_keras_serializable("keras_ad")
class LayerNorm(layers.Layer):
    """`keras.layers.LayerNormalization` over the last axis."""

    def __init__(self, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(input_shape[-1:], "ones", name="gamma", autocast=False)
        self.beta = self.add_weight(input_shape[-1:], "zeros", name="beta", autocast=False)

    def call(self, tokens: Tensor) -> Tensor:
        @ops.custom_gradient
        def standardize(x: Tensor) -> WithGradient:
            centred = x - _mean(x)
            scale = _rsqrt(_mean(ops.square(centred)) + self.epsilon)
            y = centred * scale
            return (
                y,
                lambda upstream: scale * (upstream - _mean(upstream) - y * _mean(upstream * y)),
            )

        standard = standardize(_precise(tokens))
        return ops.cast(standard * self.gamma + self.beta, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "epsilon": self.epsilon}


@keras.saving.register_keras_serializable("keras_ad")
class GELU(layers.Layer):
    """The exact GELU."""

    def call(self, tokens: Tensor) -> Tensor:
        return _fused_gelu(tokens) if worth_fusing(tokens) else _gelu(tokens)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@ops.custom_gradient
def _gelu(tokens: Tensor) -> WithGradient:
    x = _precise(tokens)
    cumulative = _cumulative(x)
    slope = ops.cast(cumulative + x * _density(x), tokens.dtype)
    return ops.cast(x * cumulative, tokens.dtype), lambda upstream: upstream * slope


@ops.custom_gradient
def _fused_gelu(tokens: Tensor) -> WithGradient:
    return fused(_gelu_output)(tokens), lambda upstream: fused(_gelu_gradient)(tokens, upstream)


def _gelu_output(tokens: Tensor) -> Tensor:
    x = _precise(tokens)
    return ops.cast(x * _cumulative(x), tokens.dtype)


def _gelu_gradient(tokens: Tensor, upstream: Tensor) -> Tensor:
    x = _precise(tokens)
    return ops.cast(_precise(upstream) * (_cumulative(x) + x * _density(x)), tokens.dtype)


def _cumulative(x: Tensor) -> Tensor:
    return 0.5 + 0.5 * ops.erf(x * math.sqrt(0.5))


def _density(x: Tensor) -> Tensor:
    return ops.exp(-0.5 * ops.square(x)) * (2 * math.pi) ** -0.5


def _precise(x: Tensor) -> Tensor:
    return ops.cast(x, keras.backend.result_type(x.dtype, "float32"))


def _rsqrt(column: Tensor) -> Tensor:
    """In whole vector registers. A remainder is rounded otherwise, and depends on the batch."""
    return ops.rsqrt(ops.broadcast_to(column, (*ops.shape(column)[:-1], 16)))[..., :1]


def _mean(x: Tensor) -> Tensor:
    return ops.mean(x, axis=-1, keepdims=True)
