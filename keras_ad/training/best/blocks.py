"""From each example's frozen features to the blocks of values that a fold chooses among."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from keras_ad.training.best.choosing import Block
from keras_ad.training.best.linear import ridge

# The SD of each blur, in cells.
BLURS = {"fine": 0.6, "medium": 1.2, "coarse": 2.4}
MOST_VIEWS = 8
# A sagittal slice is less like its own reflection than this, and so is a region without a twin.
LEAST_MIRROR_LIKENESS = 0.85

Mirror = Callable[[np.ndarray], np.ndarray]


def find_views(looks: np.ndarray, slices_per_scan: int, seed: int) -> np.ndarray:
    """The typical look of each kind of slice: a plane, or a height. Each kind has its own model."""
    count = min(slices_per_scan, MOST_VIEWS, len(np.unique(looks, axis=0)))
    return KMeans(count, n_init=3, random_state=seed).fit(looks).cluster_centers_


def view_of(looks: np.ndarray, views: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin(looks, views)


def by_person(
    features: np.ndarray, views: np.ndarray, people: np.ndarray, examples: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `count` views' mean features, and how far from them each person's lie on average.

    `views` and `people` are those of the rows of `features`. `examples` counts each person's, with
    those that have no image. The result is `(views, features)` and `(people, views, features)`.
    """
    means = np.zeros((count, features.shape[1]), features.dtype)
    departures = np.zeros((len(examples), *means.shape), features.dtype)
    for view in np.unique(views):
        own, owners = features[views == view], people[views == view]
        means[view] = own.mean(axis=0)
        places = (owners, np.arange(len(own)))
        shares = csr_array((1 / examples[owners], places), (len(examples), len(own)), own.dtype)
        departures[:, view] = shares @ (own - means[view])
    return means, departures


def mirror_of(typical: np.ndarray) -> Mirror:
    """The mean of both hemispheres, for the parts whose `typical` map reflects another or itself.

    Atrophy is much the same on both sides, and the folds of the cortex are not. `typical` is
    `(parts, slices, rows, columns)`, and the function takes such maps after one more axis.
    """
    count = len(typical)
    both = np.concatenate([typical, typical[..., ::-1]]).reshape(2 * count, -1)
    with np.errstate(all="ignore"):
        likeness = np.nan_to_num(np.corrcoef(both)[:count, count:])
    twins, parts = likeness.argmax(axis=1), np.arange(count)
    has_twin = (twins[twins] == parts) & (likeness[parts, twins] >= LEAST_MIRROR_LIKENESS)

    def mirrored(maps: np.ndarray) -> np.ndarray:
        maps = maps.copy()
        maps[:, has_twin] = (maps[:, has_twin] + maps[:, twins[has_twin], :, :, ::-1]) / 2
        return maps

    return mirrored


def map_blocks(name: str, maps: np.ndarray, mirrored: Mirror) -> Iterator[Block]:
    """`maps` is `(people, parts, slices, rows, columns)`. A block's kernel is for one person's."""
    for size, sigma in BLURS.items():
        # Both steps are symmetric matrices, so a kernel goes back through them in the other order.
        def blurred(maps: np.ndarray, sigma: float = sigma) -> np.ndarray:
            axes = [axis for axis in (2, 3, 4) if maps.shape[axis] > 1]
            return ndimage.gaussian_filter(maps, sigma, mode="constant", axes=axes)

        def back(kernel: np.ndarray, blurred: Mirror = blurred) -> np.ndarray:
            return np.moveaxis(mirrored(blurred(kernel.T.reshape(-1, *maps.shape[1:]))), 0, -1)

        yield Block(f"{name}, {size}", blurred(mirrored(maps)).reshape(len(maps), -1), ridge, back)
