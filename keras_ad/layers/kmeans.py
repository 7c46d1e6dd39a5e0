"""Lloyd's K-means inside the graph, without randomness."""

import numpy as np
from keras import ops

from keras_ad.layers.scheduling import side_by_side
from keras_ad.layers.tensors import Tensor

ITERATIONS = 3


def cluster_count(points: int) -> int:
    """log2 of the points, rounded down, and at least 1."""
    return max(1, points.bit_length() - 1)


def kmeans(points: Tensor) -> Tensor:
    """The cluster of each of `(batch, points, width)`, among the points of its own sample.

    The start is a partition: seen from their mean, the points join the evenly spaced point that
    lies most nearly in their direction. Each of `ITERATIONS` then moves the centres to their
    points' means, and each point to its nearest centre. A tie goes to the first centre, and a
    centre without points stays where it is.
    """
    if cluster_count(points.shape[1]) == 1:
        return ops.zeros_like(points[..., 0], "int32")
    # One sample at a time: how a product is rounded can depend on how many are done together.
    (clusters,) = side_by_side(sample_clusters, (ops.stop_gradient(points),), ("int32",))
    return clusters


def sample_clusters(sample: tuple[Tensor]) -> tuple[Tensor]:
    points = ops.cast(sample[0], "float32")
    tokens, count = points.shape[0], cluster_count(points.shape[0])
    numbers = np.arange(count, dtype="int32")

    def highest(directions: Tensor, thresholds: Tensor) -> Tensor:
        scores = directions @ ops.transpose(points) - thresholds
        # Keras's argmax of floats first looks for -0.0, with an operation that LiteRT lacks.
        return ops.argmax(ops.cast(scores >= ops.max(scores, 0), "int32"), 0)

    centres = ops.take(points, (2 * numbers + 1) * tokens // (2 * count), axis=0)
    # By distance, the centres nearest the mean would take most points, and leave more pairs.
    mean = ops.full((1, tokens), 1 / tokens, "float32") @ points
    directions = ops.normalize(centres - mean)
    clusters = highest(directions, directions @ ops.transpose(mean))
    for _ in range(ITERATIONS):
        members = ops.cast(ops.equal(numbers[:, None], clusters), "float32")
        sizes = ops.sum(members, 1, keepdims=True)
        means = members @ points / ops.maximum(sizes, 1)
        centres = ops.where(sizes > 0, means, centres)
        clusters = highest(centres, ops.sum(ops.square(centres), 1, keepdims=True) / 2)
    return (clusters,)
