"""The order in which TensorFlow works through a graph, which decides speed and peak memory.

Other back ends compile a schedule of their own, and get the plain `keras.ops` form.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import keras
from keras import ops

from keras_ad.layers.tensors import Tensor

DEFAULT_ITEMS_IN_HAND = 10
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
if ON_TENSORFLOW:
    import tensorflow as tf

    traced_once = cache(partial(tf.function, autograph=False))


def side_by_side(
    function: Callable[..., Any], tensors: tuple[Tensor, ...], dtypes: tuple[Any, ...]
) -> Any:
    """`ops.map` of a function that returns `dtypes`, with as many items in hand as threads."""
    if not ON_TENSORFLOW:
        return ops.map(function, tensors)
    return tf.map_fn(
        # By index, because mapping over the tensors themselves would copy them first.
        lambda index: traced_once(function)(tuple(tensor[index] for tensor in tensors)),
        tf.range(tf.shape(tensors[0])[0]),
        fn_output_signature=tuple(map(tf.as_dtype, dtypes)),
        parallel_iterations=None if tf.executing_eagerly() else items_in_hand(),
    )


def items_in_hand() -> int:
    """How many turns of a TensorFlow loop to work on at once."""
    threads = tf.config.threading.get_inter_op_parallelism_threads()
    # One more, so that no thread waits for the oldest item to end.
    return threads + 1 if threads else DEFAULT_ITEMS_IN_HAND


def after(*results: Tensor) -> AbstractContextManager[None]:
    """Start what is inside only once `results` exist. Left alone, all tiles would start at once."""
    return tf.control_dependencies(results) if ON_TENSORFLOW else nullcontext()
