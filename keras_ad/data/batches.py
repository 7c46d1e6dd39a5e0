"""The `tf.data` feed. Memory holds a few batches, however many people there are."""

import numpy as np
import tensorflow as tf

from keras_ad.data.examples import Examples


def batches(
    examples: Examples, size: int, class_weights: np.ndarray, shuffle_seed: int | None = None
) -> tf.data.Dataset:
    """Batches of inputs, labels and sample weights; with a seed, in a new order each epoch."""
    shapes = examples.shapes()

    def read(positions: np.ndarray) -> list[np.ndarray]:
        return list(examples.take(positions).inputs().values())

    def batch(positions: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor, tf.Tensor]:
        arrays = tf.numpy_function(read, [positions], [tf.float32] * len(shapes), stateful=False)
        inputs = {
            name: tf.ensure_shape(array, (None, *shape))
            for (name, shape), array in zip(shapes.items(), arrays, strict=True)
        }
        labels = tf.gather(examples.labels, positions)
        return inputs, labels, tf.gather(class_weights.astype(np.float32), labels)

    order = tf.data.Dataset.range(len(examples))
    if shuffle_seed is not None:
        order = tf.function(_shuffled, autograph=False)(order, len(examples), shuffle_seed)
    return order.batch(size).map(batch).prefetch(2)


def _shuffled(order: tf.data.Dataset, count: int, seed: int) -> tf.data.Dataset:
    """In a graph of its own, where setting the seed leaves TensorFlow's caches alone."""
    tf.random.set_seed(seed)
    return order.shuffle(count, seed=seed)
