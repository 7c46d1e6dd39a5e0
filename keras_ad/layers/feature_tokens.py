"""One token for each clinical value or volume."""

from typing import Any

import keras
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
        # A slope that starts small beside the offset keeps the network near linear in a feature,
        # which a hundred people can teach it without overfitting.
        self.slope, self.offset, self.missing = (
            self.add_weight(shape, initializers.RandomNormal(stddev=spread), name=name)
            for name, spread in [("slope", 0.3), ("offset", 1.0), ("missing", 1.0)]
        )

    def call(self, values: Tensor) -> Tensor:
        values = values[..., None]
        is_missing = ops.isnan(values)
        # NaN is replaced first, because it would reach the gradient through the unused branch.
        known = ops.where(is_missing, ops.zeros_like(values), values)
        return ops.where(is_missing, self.missing, known * self.slope + self.offset)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.width)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}
