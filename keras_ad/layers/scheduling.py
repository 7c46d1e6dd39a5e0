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

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
if ON_TENSORFLOW:
    import tensorflow as tf

    _traced_once = cache(partial(tf.function, autograph=False))


def side_by_side(function: Callable[..., Any], tensors: tuple[Tensor, ...], outputs: int) -> Any:
    """`ops.map` of a function that returns a tuple, with as many items in hand as threads."""
    if not ON_TENSORFLOW:
        return ops.map(function, tensors)
    threads = tf.config.threading.get_inter_op_parallelism_threads()
    return tf.map_fn(
        # By index, because mapping over the tensors themselves would copy them first.
        lambda index: _traced_once(function)(tuple(tensor[index] for tensor in tensors)),
        tf.range(tf.shape(tensors[0])[0]),
        fn_output_signature=(tensors[0].dtype,) * outputs,
        # One more, so that no thread waits for the oldest item to end.
        parallel_iterations=threads + 1 if threads and not tf.executing_eagerly() else None,
    )


def after(*results: Tensor) -> AbstractContextManager[None]:
    """Start what is inside only once `results` exist. Left alone, all tiles would start at once."""
    return tf.control_dependencies(results) if ON_TENSORFLOW else nullcontext()
