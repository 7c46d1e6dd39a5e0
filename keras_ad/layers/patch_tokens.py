"""From a gray image to a ViT's sequence."""

from typing import Any

import keras
from keras import initializers, layers, ops

from keras_ad.layers.tensors import Shape, Tensor

COLOURS = 3


@keras.saving.register_keras_serializable("keras_ad")
class PatchTokens(layers.Layer):
    """CLS, then each patch's embedding row by row, plus position embeddings.

    The kernel is a colour network's, and meets the gray value in each of its three channels.

    Input: `(batch, rows, columns, 1)`. Output: `(batch, 1 + patches, width)`.
    """

    def __init__(self, patch: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.patch = patch
        self.width = width

    def build(self, input_shape: Shape) -> None:
        _, rows, columns, channels = input_shape
        if channels != 1 or rows % self.patch or columns % self.patch:
            raise ValueError(
                f"PatchTokens needs one channel and sides that are multiples of {self.patch}, "
                f"but got the shape {input_shape}."
            )
        _, tokens, width = self.compute_output_shape(input_shape)
        self.kernel, self.bias, self.cls, self.position = (
            self.add_weight(shape, initializer, name=name, autocast=False)
            for name, shape, initializer in [
                ("kernel", (self.patch, self.patch, COLOURS, width), "lecun_normal"),
                ("bias", (width,), "zeros"),
                ("cls", (1, width), initializers.RandomNormal(stddev=0.02)),
                ("position", (tokens, width), initializers.RandomNormal(stddev=0.02)),
            ]
        )

    def call(self, images: Tensor) -> Tensor:
        rows, columns = (side // self.patch for side in images.shape[1:3])
        grid = ops.reshape(images, (-1, rows, self.patch, columns, self.patch))
        patches = ops.reshape(ops.swapaxes(grid, 2, 3), (-1, self.patch**2))
        # The same as repeating the image, for a third of the work.
        kernel = ops.reshape(ops.sum(self.kernel, axis=2), (-1, self.width))
        embedded = ops.matmul(patches, ops.cast(kernel, self.compute_dtype))
        # In full precision: an embedding's gradient is a sum over thousands of tokens.
        embedded = ops.cast(embedded, self.variable_dtype)
        tokens = ops.reshape(embedded, (-1, rows * columns, self.width))
        cls = ops.zeros_like(tokens[:, :1]) + self.cls
        sequence = ops.concatenate([cls, tokens + self.bias], 1) + self.position
        return ops.cast(sequence, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, rows, columns, _ = input_shape
        return batch, 1 + (rows // self.patch) * (columns // self.patch), self.width

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "patch": self.patch, "width": self.width}
