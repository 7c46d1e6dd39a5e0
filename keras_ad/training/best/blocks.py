"""From each example's frozen features to the blocks of values that a fold chooses among."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from keras_ad.errors import InputError
from keras_ad.training.best.choosing import Block
from keras_ad.training.best.linear import ridge

# The SD of each blur, in cells.
BLURS = {"fine": 0.6, "medium": 1.2, "coarse": 2.4}
# A sagittal slice is less like its own reflection than this, and so is a region without a twin.
LEAST_MIRROR_LIKENESS = 0.85

Filter = Callable[[np.ndarray], np.ndarray]
"""Of `(any, parts, slices, rows, columns)` maps."""


def find_views(looks: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The typical look of each kind of slice: a plane, or a height. Each kind has its own model."""
    looks = looks[~np.isnan(looks).any(axis=1)]
    if len(looks) < count:
        raise InputError("Too few of its training people have an image. Leave mri out of --inputs.")
    return KMeans(count, n_init=3, random_state=seed).fit(looks).cluster_centers_


def view_of(looks: np.ndarray, views: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin(np.nan_to_num(looks), views)


def by_person(
    features: np.ndarray, views: np.ndarray, owners: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `count` views' mean features, and how far from them each person's lie on average.

    That is `(views, features)` and `(people, views, features)`. What is missing lies at the mean.
    """
    examples = np.bincount(owners)
    means = np.zeros((count, features.shape[1]), features.dtype)
    departures = np.zeros((len(examples), *means.shape), features.dtype)
    for view in np.unique(views):
        own, whose = features[views == view], owners[views == view]
        means[view] = np.nansum(own, 0, float) / np.maximum(np.isfinite(own).sum(0), 1)
        places = (whose, np.arange(len(own)))
        shares = csr_array((1 / examples[whose], places), (len(examples), len(own)), own.dtype)
        departures[:, view] = shares @ np.nan_to_num(own - means[view], copy=False)
    return means, departures


def mirror_of(typical: np.ndarray) -> Filter:
    """The mean of both hemispheres, for the parts whose `typical` map reflects another or itself.

    Atrophy is much the same on both sides, and the folds of the cortex are not. `typical` is
    `(parts, slices, rows, columns)`.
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


def map_blocks(
    name: str, features: np.ndarray, cells: np.ndarray, mirrored: Filter
) -> Iterator[Block]:
    """`cells` are the places of one tissue's maps among each person's `features`."""
    for size, sigma in BLURS.items():
        sigmas = [0, 0, *(sigma * (length > 1) for length in cells.shape[1:])]
        blurred = partial(ndimage.gaussian_filter, sigma=sigmas, mode="constant")

        def unfiltered(kernel: np.ndarray, blurred: Filter = blurred) -> np.ndarray:
            # Both filters are symmetric matrices, so a kernel goes back through them in reverse.
            return mirrored(blurred(kernel.T.reshape(-1, *cells.shape))).reshape(-1, cells.size).T

        values = blurred(mirrored(features[:, cells])).reshape(len(features), -1)
        yield Block(f"{name}, {size}", values, ridge, cells.ravel(), features.shape[1], unfiltered)
