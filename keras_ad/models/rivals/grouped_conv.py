"""RegNet's grouped convolution."""

from itertools import product
from typing import Any

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class GroupedConv(layers.Layer):
    """A 3x3 `Conv2D` with `groups` and no bias, on square maps padded by one pixel all round.

    Input and output: `(batch, side, side, channels)`, the output's side divided by `stride`.

    Keras sends grouped convolutions through XLA, where RegNet trains ten times more slowly on a
    CPU than with this matrix product for each group.
    """

    def __init__(self, groups: int, stride: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups = groups
        self.stride = stride

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        self.kernel = self.add_weight(
            shape=(3, 3, channels // self.groups, channels), initializer="he_uniform", name="kernel"
        )

    def call(self, x: Tensor) -> Tensor:
        _, side, _, channels = x.shape
        width = channels // self.groups
        # Groups go first while the map is small, before it is copied nine times.
        x = ops.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        x = ops.reshape(x, (-1, side + 2, side + 2, self.groups, width))
        x = ops.transpose(x, (3, 0, 1, 2, 4))
        taps = [slice(start, start + side, self.stride) for start in range(3)]
        patches = ops.concatenate([x[:, :, r, c] for r, c in product(taps, taps)], axis=-1)
        kernel = ops.reshape(self.kernel, (9 * width, self.groups, width))
        grouped = ops.einsum("gbrck,kgo->brcgo", patches, kernel)
        return ops.reshape(grouped, (-1, *grouped.shape[1:3], channels))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, side, _, channels = input_shape
        side = -(-side // self.stride)
        return batch, side, side, channels

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "groups": self.groups, "stride": self.stride}
