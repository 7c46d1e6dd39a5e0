"""One stage of a plain CNN."""

import math
from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.group_norm import group_norm_relu
from keras_ad.layers.tensors import Shape, Tensor

MOST_GROUPS = 8


@keras.saving.register_keras_serializable("keras_ad")
class ConvBlock(layers.Layer):
    """A 3x3 convolution, 2x2 max pooling, group normalization and ReLU.

    Unlike batch normalization, it treats each sample alone, and alike in training and prediction.
    Pooling comes first, which leaves a quarter of the values to normalize.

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
        pooled = ops.max_pool(ops.conv(images, self.kernel, padding="same"), 2, 2)
        _, rows, columns, _ = pooled.shape
        cells = ops.reshape(pooled, (-1, rows * columns, self.width))
        cells = group_norm_relu(cells, self.gamma, self.beta, math.gcd(MOST_GROUPS, self.width))
        return ops.reshape(cells, (-1, rows, columns, self.width))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, rows, columns, _ = input_shape
        return batch, rows // 2, columns // 2, self.width

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}
