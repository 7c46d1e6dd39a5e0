"""Linear models on frozen features. Their weights are solved for, and never trained."""

from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class NearestView(layers.Layer):
    """The nearest of some typical looks: `(batch, features)` to one-hot `(batch, views)`."""

    def __init__(self, views: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.views = views

    def build(self, input_shape: Shape) -> None:
        shape = (self.views, input_shape[1])
        self.looks = self.add_weight(shape, "zeros", trainable=False, name="looks")

    def call(self, looks: Tensor) -> Tensor:
        distances = ops.sum(ops.square(_or_zero(looks[:, None] - self.looks)), axis=-1)
        # Keras's `argmin` has an operation that LiteRT lacks.
        nearest = ops.cast(distances <= ops.min(distances, -1, keepdims=True), "float32")
        return ops.where(ops.cumsum(nearest, -1) > 1, 0.0, nearest)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.views

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "views": self.views}


@keras.saving.register_keras_serializable("keras_ad")
class LinearProbe(layers.Layer):
    """Logits from how far features lie from their mean. A feature that is NaN adds nothing.

    Input: `(batch, features)`, and with several `views` the one-hot view whose mean and kernel
    apply. Output: `(batch, classes)`.
    """

    def __init__(self, classes: int, views: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.classes, self.views = classes, views

    def build(self, features_shape: Shape) -> None:
        shape = (self.views, features_shape[1])
        self.mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
        self.kernel = self.add_weight(
            (*shape, self.classes), "zeros", trainable=False, name="kernel"
        )
        self.bias = self.add_weight((self.classes,), "zeros", trainable=False, name="bias")

    def call(self, features: Tensor, view: Tensor | None = None) -> Tensor:
        return ops.sum(self.contributions(features, view), axis=1) + self.bias

    def contributions(self, features: Tensor, view: Tensor | None = None) -> Tensor:
        """`(batch, features, classes)`: what each feature adds to each logit."""
        mean, kernel = self.mean, self.kernel
        if view is not None:
            # No matrix product, whose weights LiteRT would round to 8 bits.
            mean = ops.sum(view[..., None] * mean, axis=1)
            kernel = ops.sum(view[..., None, None] * kernel, axis=1)
        return _or_zero(features - mean)[..., None] * kernel

    def compute_output_shape(self, features_shape: Shape) -> Shape:
        return features_shape[0], self.classes

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "classes": self.classes, "views": self.views}


def _or_zero(values: Tensor) -> Tensor:
    return ops.where(ops.isnan(values), 0.0, values)
