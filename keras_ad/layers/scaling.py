"""Feature scaling inside the model, so that a saved model takes years and mm3."""

from typing import Any

import keras
import numpy as np
from keras import layers

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class MinMaxScaling(layers.Layer):
    """Map each feature's range in the adapted data to [0, 1]. NaN stays NaN.

    Input and output: `(batch, features)`. Until `adapt` is called it changes nothing.
    """

    def __init__(self, **kwargs: Any) -> None:
        # bfloat16 would keep only the first two digits of a volume.
        super().__init__(**kwargs | {"dtype": "float32"})

    def build(self, input_shape: Shape) -> None:
        self.minimum = self.add_weight(input_shape[1:], "zeros", trainable=False, name="minimum")
        self.span = self.add_weight(input_shape[1:], "ones", trainable=False, name="span")

    def adapt(self, values: np.ndarray) -> None:
        """Take the ranges from training people. A feature that none of them has stays missing."""
        minimum, maximum = np.fmin.reduce(values), np.fmax.reduce(values)
        self.minimum.assign(minimum)
        self.span.assign(np.where(maximum > minimum, maximum - minimum, np.fmax(abs(minimum), 1)))

    def call(self, values: Tensor) -> Tensor:
        return (values - self.minimum) / self.span

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
