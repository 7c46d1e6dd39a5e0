"""Algorithm 1 of the multi-ROI paper: from the atlases' votes to the box that is cropped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keras_ad.errors import InputError
from keras_ad.imaging.atlases import atlas_masks
from keras_ad.imaging.boxes import Grid, box_slices
from keras_ad.settings.regions import Box, Regions


@dataclass(frozen=True)
class Instance:
    """What Algorithm 1 returns: the informative slices, and one (row, column) for them all."""

    slices: list[int]
    centroid: tuple[int, int]


def region_mask(name: str) -> np.ndarray:
    """Lines 1-5: a region such as `hippocampus_left`, on the template's grid."""
    region, side = name.rsplit("_", maxsplit=1)
    return majority(atlas_masks(region, side))


def majority(masks: Sequence[np.ndarray]) -> np.ndarray:
    """The voxels inside at least half of the masks."""
    return np.asarray(2 * np.sum(masks, axis=0, dtype=np.uint8) >= len(masks))


def select_instance(mask: np.ndarray, tau: int) -> Instance | None:
    """Lines 6-8, for a mask whose first axis counts the slices. None if no slice is selected."""
    slices = np.flatnonzero(mask.sum(axis=(1, 2)) > tau).tolist()
    if not slices:
        return None
    rows, columns = np.transpose([np.argwhere(mask[s]).mean(axis=0) for s in slices])
    return Instance(slices, (_mode(rows), _mode(columns)))


def region_box(name: str, mask: np.ndarray, grid: Grid, settings: Regions) -> Box:
    """The box of `grid` to crop for the region that `mask` marks on it."""
    axial = mask.transpose(grid.axes)
    instance = select_instance(axial, settings.tau)
    if instance is None:
        raise InputError(
            f"No axial slice holds more than {settings.tau} voxels of {name}. Lower regions.tau."
        )
    if settings.crop == "fixed":
        ranges = _fixed_ranges(instance, settings.shape)
    else:
        ranges = _holding_ranges(instance, axial)
    first, second, third = (ranges[axis] for axis in np.argsort(grid.axes))
    return first, second, third


def coverage(mask: np.ndarray, box: Box) -> float:
    """The share of the region that lies inside the box."""
    return float(np.count_nonzero(mask[box_slices(box)]) / np.count_nonzero(mask))


def _mode(centroids: np.ndarray) -> int:
    """Of equally common values, take the nearest to the mean, which favours neither hemisphere."""
    values, counts = np.unique(np.rint(centroids), return_counts=True)
    modes = values[counts == counts.max()]
    return int(modes[np.abs(modes - centroids.mean()).argmin()])


def _holding_ranges(instance: Instance, mask: np.ndarray) -> list[tuple[int, int]]:
    """The selected slices, and the least box about the centroid that holds the region in them."""
    outline = np.argwhere(mask[instance.slices].any(axis=0))
    reaches = np.abs(outline - instance.centroid).max(axis=0).tolist()
    return [(instance.slices[0], instance.slices[-1] + 1)] + [
        (max(centre - reach, 0), min(centre + reach + 1, size))
        for centre, reach, size in zip(instance.centroid, reaches, mask.shape[1:], strict=True)
    ]


def _fixed_ranges(instance: Instance, shape: tuple[int, int, int]) -> list[tuple[int, int]]:
    middle = (instance.slices[len(instance.slices) // 2], *instance.centroid)
    return [
        (centre - size // 2, centre - size // 2 + size)
        for centre, size in zip(middle, shape, strict=True)
    ]
