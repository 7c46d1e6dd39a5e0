"""The `tf.data` feed. Memory holds a few batches, however many people there are."""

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
    fill_to: int = 1,
    augment: bool = False,
) -> tf.data.Dataset:
    """Batches of inputs, labels and sample weights; with a seed, in a new order each epoch.

    A few examples come twice if that makes the epoch a multiple of `fill_to`.
    """
    shapes = examples.shapes()

    def read(positions: np.ndarray, seed: np.ndarray) -> list[np.ndarray]:
        inputs = examples.take(positions).inputs()
        if augment:
            inputs["mri"] = augmented(inputs["mri"], np.random.default_rng(abs(int(seed))))
        return list(inputs.values())

    def batch(positions: tf.Tensor, seed: tf.Tensor) -> tuple[dict[str, tf.Tensor], ...]:
        types = [tf.float32] * len(shapes)
        arrays = tf.numpy_function(read, [positions, seed], types, stateful=False)
        inputs = {
            name: tf.ensure_shape(array, (None, *shape))
            for (name, shape), array in zip(shapes.items(), arrays, strict=True)
        }
        labels = tf.gather(examples.labels, positions)
        return inputs, labels, tf.gather(class_weights.astype(np.float32), labels)

    order, seeds = tf.data.Dataset.range(len(examples)), tf.data.Dataset.counter()
    if shuffle_seed is not None:
        order, seeds = tf.function(_random, autograph=False)(order, len(examples), shuffle_seed)
    if missing := -len(examples) % fill_to:
        order = order.repeat().take(len(examples) + missing)
    return tf.data.Dataset.zip(order.batch(size), seeds).map(batch).prefetch(2)


def _random(order: tf.data.Dataset, count: int, seed: int) -> tuple[tf.data.Dataset, ...]:
    """In a graph of its own, where setting the seed leaves TensorFlow's caches alone."""
    tf.random.set_seed(seed)
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    return order.shuffle(count, seed=seed), seeds
