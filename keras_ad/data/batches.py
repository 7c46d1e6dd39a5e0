"""The `tf.data` feed. Memory holds a few batches, however many people there are."""

import math
from functools import lru_cache

import numpy as np
import tensorflow as tf

from keras_ad.data.augmentation import augmented
from keras_ad.data.examples import Examples


def batches(
    examples: Examples,
    size: int,
    class_weights: np.ndarray,
    shuffle_seed: int | None = None,
    *,
    epochs: range = range(1),
    fill_to: int = 1,
    augment: bool = False,
) -> tf.data.Dataset:
    """Batches of inputs, labels and sample weights, for one epoch after another.

    With a seed, each epoch has an order of its own. A batch follows from the seed and its number
    alone, so training can go on from any epoch. A few examples come twice if that makes the epoch
    a multiple of `fill_to`.
    """
    shapes, length = examples.shapes(), len(examples) + -len(examples) % fill_to
    steps = math.ceil(length / size)

    @lru_cache(maxsize=1)
    def order(epoch: int) -> np.ndarray:
        positions = np.arange(len(examples))
        if shuffle_seed is not None:
            np.random.default_rng([shuffle_seed, epoch]).shuffle(positions)
        return np.resize(positions, length)

    def read(number: np.ndarray) -> list[np.ndarray]:
        epoch, step = divmod(int(number), steps)
        taken = examples.take(order(epoch)[step * size :][:size])
        inputs, labels = taken.inputs(), taken.labels.astype(np.int64)
        if augment:
            randomness = np.random.default_rng([shuffle_seed or 0, epoch, step + 1])
            inputs["mri"] = augmented(inputs["mri"], randomness)
        return [labels, class_weights[labels].astype(np.float32), *inputs.values()]

    def batch(number: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor, tf.Tensor]:
        types = [tf.int64, tf.float32, *[tf.float32] * len(shapes)]
        labels, weights, *arrays = tf.numpy_function(read, [number], types, stateful=False)
        inputs = {
            name: tf.ensure_shape(array, (None, *shape))
            for (name, shape), array in zip(shapes.items(), arrays, strict=True)
        }
        return inputs, tf.ensure_shape(labels, [None]), tf.ensure_shape(weights, [None])

    # Closing a feed waits for the tuner's thread, which sleeps for as long again as it has run.
    options = tf.data.Options()
    options.autotune.enabled = False
    numbers = tf.data.Dataset.range(epochs.start * steps, epochs.stop * steps)
    return numbers.map(batch).prefetch(2).with_options(options)
