"""Scaling inside the model, so that a saved model takes years, mm3 and plain crops."""

from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class MinMaxScaling(layers.Layer):
    """Map each feature's range in the adapted data to [0, 1]. NaN stays NaN.

    Input and output: `(batch, features)`. Until `adapt` is called it changes nothing.

    Args:
        unscaled: The columns that hold codes of categories, and keep their values.
    """

    def __init__(self, unscaled: Sequence[int] = (), **kwargs: Any) -> None:
        # bfloat16 would keep only the first two digits of a volume.
        super().__init__(**kwargs | {"dtype": "float32"})
        self.unscaled = list(unscaled)

    def build(self, input_shape: Shape) -> None:
        self.minimum = self.add_weight(input_shape[1:], "zeros", trainable=False, name="minimum")
        self.span = self.add_weight(input_shape[1:], "ones", trainable=False, name="span")

    def adapt(self, values: np.ndarray) -> None:
        """Take the ranges from training people. A feature that none of them has stays missing."""
        minimum, maximum = np.fmin.reduce(values), np.fmax.reduce(values)
        for column in self.unscaled:
            if not np.isnan(minimum[column]):
                minimum[column], maximum[column] = 0, 1
        self.minimum.assign(minimum)
        self.span.assign(np.where(maximum > minimum, maximum - minimum, np.fmax(abs(minimum), 1)))

    def call(self, values: Tensor) -> Tensor:
        return (values - self.minimum) / self.span

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "unscaled": list(self.unscaled)}


@keras.saving.register_keras_serializable("keras_ad")
class CropCentring(layers.Layer):
    """Subtract the adapted data's mean crops, and give what remains a spread of 1.

    The tubelet and position embeddings could learn the same, so no new function becomes possible.
    But brains are so alike that without it the differences take very long to find.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})

    def build(self, input_shape: Shape) -> None:
        self.mean = self.add_weight(input_shape[1:], "zeros", trainable=False, name="mean")
        self.spread = self.add_weight((), "ones", trainable=False, name="spread")

    def adapt(self, scans: Iterable[np.ndarray]) -> None:
        """Learn from the crops of training people, one scan at a time. NaN marks no scan."""
        count, total, squares = 0, np.zeros(self.mean.shape), 0.0
        for crops in scans:
            if np.isnan(crops).any():
                continue
            count += 1
            total += crops
            squares += np.square(crops, dtype=float).mean()
        if not count:
            return
        variance = squares / count - np.square(total / count).mean()
        self.mean.assign(total / count)
        self.spread.assign(np.sqrt(max(variance, keras.config.epsilon())))

    def call(self, crops: Tensor) -> Tensor:
        return (crops - self.mean) / self.spread

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
