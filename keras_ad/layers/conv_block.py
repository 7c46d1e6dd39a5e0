"""One stage of a plain CNN."""

import math
from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor

MOST_GROUPS = 8
EPSILON = 1e-5


@keras.saving.register_keras_serializable("keras_ad")
class ConvBlock(layers.Layer):
    """A 3x3 convolution, 2x2 max pooling, group normalization and ReLU.

    Input: `(batch, rows, columns, channels)`. Output: `(batch, rows / 2, columns / 2, width)`.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight(
            (3, 3, input_shape[3], self.width), "he_normal", name="kernel"
        )
        self.gamma = self.add_weight((self.width,), "ones", name="gamma", autocast=False)
        self.beta = self.add_weight((self.width,), "zeros", name="beta", autocast=False)

    def call(self, images: Tensor) -> Tensor:
        x = ops.cast(ops.max_pool(ops.conv(images, self.kernel, padding="same"), 2, 2), "float32")
        groups = math.gcd(MOST_GROUPS, self.width)
        g = ops.reshape(x, (-1, x.shape[1] * x.shape[2], groups, self.width // groups))
        g = g - ops.mean(g, (1, 3), keepdims=True)
        g = g * ops.rsqrt(ops.mean(g * g, (1, 3), keepdims=True) + EPSILON)
        x = ops.reshape(g, (-1, *x.shape[1:]))
        return ops.cast(ops.relu(x * self.gamma + self.beta), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, rows, columns, _ = input_shape
        return batch, rows // 2, columns // 2, self.width

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}
