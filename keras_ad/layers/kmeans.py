"""Lloyd's K-means inside the graph, without randomness."""

import numpy as np
from keras import ops

from keras_ad.layers.tensors import Tensor

ITERATIONS = 4


def kmeans(points: Tensor, count: int) -> Tensor:
    """Each point's cluster, `(batch, points)`, for `(batch, points, width)`."""
    points = ops.cast(ops.stop_gradient(points), "float32")
    starts = ((np.arange(count) + 0.5) * points.shape[1] / count).astype("int32")
    centres = ops.take(points, starts, axis=1)
    for _ in range(ITERATIONS):
        members = ops.one_hot(_nearest(points, centres), count, axis=1, dtype="float32")
        sizes = ops.sum(members, -1, keepdims=True)
        centres = ops.where(sizes > 0, members @ points / ops.maximum(sizes, 1), centres)
    return _nearest(points, centres)


def _nearest(points: Tensor, centres: Tensor) -> Tensor:
    closeness = points @ ops.swapaxes(centres, 1, 2) - ops.sum(centres**2, -1)[:, None] / 2
    return ops.argmax(closeness, -1)
