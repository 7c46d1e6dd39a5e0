"""All modalities in one sequence."""

from collections.abc import Sequence

import keras
from keras import initializers, layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class TokenSequence(layers.Layer):
    """Equation 10: CLS, then each modality's tokens, plus position and modality embeddings.

    Input: a list of `(batch, tokens, width)`, one for each modality.
    Output: `(batch, 1 + all tokens, width)`.
    """

    def build(self, input_shapes: Sequence[Shape]) -> None:
        _, tokens, width = self.compute_output_shape(input_shapes)
        self.cls, self.position, self.modality = (
            self.add_weight(
                (rows, width), initializers.RandomNormal(stddev=0.02), name=name, autocast=False
            )
            for name, rows in [("cls", 1), ("position", tokens), ("modality", len(input_shapes))]
        )

    def call(self, modalities: Sequence[Tensor]) -> Tensor:
        # In float32: an embedding's gradient is a sum over thousands of tokens.
        groups = [
            ops.cast(tokens, "float32") + self.modality[index]
            for index, tokens in enumerate(modalities)
        ]
        cls = ops.zeros_like(groups[0][:, :1]) + self.cls
        return ops.cast(ops.concatenate([cls, *groups], 1) + self.position, self.compute_dtype)

    def compute_output_shape(self, input_shapes: Sequence[Shape]) -> Shape:
        batch, _, width = input_shapes[0]
        return batch, 1 + sum(shape[1] for shape in input_shapes), width
