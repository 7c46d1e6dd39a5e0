"""Taking features away: at random in training, and always where their modality is absent."""

from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class ModalityMask(layers.Layer):
    """Zero one modality's features for the samples that lack it, and apply SMMT's equation 4.

    Inputs: `[(batch, width), (batch,)]`, the features and who has the modality.
    Output: `(batch, width)`.

    Args:
        ratio: The chance of being zeroed in training. Unlike dropout, the rest is not scaled up.
        whole: Whether a sample's features are masked all together, or each by itself.
    """

    def __init__(self, ratio: float = 0.0, whole: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ratio = ratio
        self.whole = whole
        self.seeds = keras.random.SeedGenerator() if ratio else None

    def call(self, features_and_presence: list[Tensor], training: bool = False) -> Tensor:
        features, is_present = features_and_presence
        is_kept = is_present[:, None]
        if training and self.ratio:
            shape = ops.shape(is_kept if self.whole else features)
            draws = keras.random.uniform(shape, dtype="float32", seed=self.seeds)
            is_kept = ops.logical_and(is_kept, draws >= self.ratio)
        return ops.where(is_kept, features, ops.zeros_like(features))

    def compute_output_shape(self, input_shapes: Shape) -> Shape:
        return input_shapes[0]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "ratio": self.ratio, "whole": self.whole}
