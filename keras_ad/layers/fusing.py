"""Elementwise work compiled into one pass over memory.

TensorFlow makes a pass for each operation. Compiling a whole network with XLA would end that, but
its matrix products are slower on a CPU, so only the work between them is compiled.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import keras

from keras_ad.layers.scheduling import ON_TENSORFLOW
from keras_ad.layers.tensors import Tensor

if ON_TENSORFLOW:
    import tensorflow as tf

LEAST_WIDTH = 512


@cache
def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function compiled, once for each shape that it meets. Off the CPU, the function."""
    if not ON_TENSORFLOW or tf.config.get_visible_devices("GPU"):
        return function
    return tf.function(function, jit_compile=True, autograph=False)


def worth_fusing(tokens: Tensor) -> bool:
    """Only wide bfloat16 tokens repay the compiling. So a saved model, in float32, needs no XLA."""
    return is_bfloat16(tokens) and tokens.shape[-1] >= LEAST_WIDTH


def is_bfloat16(tensor: Tensor) -> bool:
    return bool(keras.backend.standardize_dtype(tensor.dtype) == "bfloat16")
