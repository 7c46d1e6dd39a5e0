"""GFNet's token mixing (Rao et al., 2021)."""

import math

import keras
import numpy as np
from keras import initializers, layers, ops

from keras_ad.layers.tensors import Shape, Tensor


@keras.saving.register_keras_serializable("keras_ad")
class GlobalFilter(layers.Layer):
    """`irfft2(rfft2(x) * filter)` over a square grid, with a learned complex filter per channel.

    On so small a grid the transforms are plain matrices, which every runtime can multiply.

    Input and output: `(batch, side * side, width)`.
    """

    def build(self, input_shape: Shape) -> None:
        _, tokens, width = input_shape
        side = math.isqrt(tokens)
        if side**2 != tokens:
            raise ValueError(f"GlobalFilter needs a square grid, but got {tokens} tokens.")
        half = (side, side // 2 + 1)
        self.real, self.imaginary = (
            self.add_weight((math.prod(half), width), initializers.RandomNormal(0, 0.02), name=name)
            for name in ("real", "imaginary")
        )
        spectra = np.fft.rfft2(np.eye(tokens).reshape(-1, side, side)).reshape(tokens, -1)
        self._to_spectrum = np.concatenate([spectra.real, spectra.imag], 1).T
        waves = np.eye(math.prod(half)).reshape(-1, *half)
        grids = np.fft.irfft2(np.concatenate([waves, 1j * waves]), (side, side))
        self._to_grid = grids.reshape(-1, tokens).T

    def call(self, tokens: Tensor) -> Tensor:
        spectrum = ops.matmul(ops.array(self._to_spectrum, self.compute_dtype), tokens)
        real, imaginary = ops.split(spectrum, 2, axis=1)
        filtered = [
            real * self.real - imaginary * self.imaginary,
            real * self.imaginary + imaginary * self.real,
        ]
        to_grid = ops.array(self._to_grid, self.compute_dtype)
        return ops.matmul(to_grid, ops.concatenate(filtered, 1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
