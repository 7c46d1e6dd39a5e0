"""One token for each clinical value or volume."""

from typing import Any

import keras
import numpy as np
from keras import initializers, layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class FeatureTokens(layers.Layer):
    """Equation 2, `x * w + b` for each feature, with a learned token where `x` is NaN.

    Input: `(batch, features)`, scaled to [0, 1]. Output: `(batch, features, width)`.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def build(self, input_shape: Shape) -> None:
        shape = (input_shape[1], self.width)
        # Large, to outlast what the blocks add from thousands of image tokens. Fainter ones leave
        # the loss flat for many epochs.
        self.slope, self.offset, self.missing = (
            self.add_weight(shape, initializers.RandomNormal(stddev=spread), name=name)
            for name, spread in [("slope", 8.0), ("offset", 4.0), ("missing", 4.0)]
        )

    def call(self, values: Tensor) -> Tensor:
        values = values[..., None]
        is_missing = ops.isnan(values)
        # Centring only shifts the offset. NaN is replaced first, or it would reach the gradient.
        centred = ops.where(is_missing, ops.zeros_like(values), values - 0.5)
        return ops.where(is_missing, self.missing, centred * self.slope + self.offset)

    def fill_unlearned(self, values: np.ndarray) -> None:
        """Where no training person lacks a feature, their mean replaces the random token."""
        # The mean is NaN for the other features, which so keep what they have learned.
        self.missing.assign(self(values.mean(0, keepdims=True))[0])

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.width)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}
