"""One trace of a step for batches of every size."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_ad.layers.scheduling import ON_TENSORFLOW


def trace_once(model: keras.Model) -> None:
    """Keras would trace each step a second time for an epoch's last, smaller batch.

    The compiled model must then be fitted on a `tf.data.Dataset`.
    """
    if ON_TENSORFLOW:
        model.train_function = _on_next_batch(model.train_step)
        model.test_function = _on_next_batch(model.test_step)


def _on_next_batch(step: Callable[[Any], Any]) -> Any:
    return tf.function(lambda batches: step(next(batches)), autograph=False)
