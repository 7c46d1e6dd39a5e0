"""Square slices for the 2D networks: where they lie in a volume, and how a picture becomes one."""

import nibabel as nib
import numpy as np
from PIL import Image, ImageOps

from keras_ad.data.layout import Layout, Source
from keras_ad.errors import InputError
from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.scans import unit_intensities
from keras_ad.imaging.template import template
from keras_ad.settings.slices import Slices


def mni_slices(settings: Slices) -> Layout:
    grid = Grid.of(template())
    lowest, highest = settings.mni_z
    heights = np.linspace(lowest, highest, settings.count)
    if settings.count == 1:
        heights = np.array([(lowest + highest) / 2])
    to_voxels = np.linalg.inv(grid.affine)
    numbers = np.rint([(to_voxels @ (0, 0, z, 1))[2] for z in heights]).astype(int)
    if (
        len(set(numbers)) < settings.count
        or not 0 <= numbers.min() <= numbers.max() < grid.shape[2]
    ):
        raise InputError(
            f"slices.mni_z {list(settings.mni_z)} does not hold {settings.count} slices of the "
            "template, which has one for each mm from -72 to 109. Change it or slices.count."
        )
    return _layout("atlas", grid, numbers, settings.size)


def aligned_slices(settings: Slices, grid: Grid) -> Layout:
    """Evenly spaced from bottom to top."""
    axis = grid.axes[0]
    if settings.count > (depth := grid.shape[axis]):
        raise InputError(
            f"The volumes have {depth} axial slices, and slices.count asks for {settings.count}. "
            "Lower it."
        )
    numbers = ((np.arange(settings.count) + 0.5) * depth / settings.count).astype(int)
    runs_upwards = nib.io_orientation(np.array(grid.affine))[axis, 1] > 0
    return _layout("equal", grid, numbers if runs_upwards else numbers[::-1], settings.size)


def file_slices(settings: Slices) -> Layout:
    pixels = Grid(shape=(settings.size, settings.size, 1), affine=tuple(map(tuple, np.eye(4))))
    return _layout("files", pixels, np.zeros(1, int), settings.size)


def squared(pixels: np.ndarray, size: int) -> np.ndarray:
    """In [0, 1], resized without distortion, and padded with black."""
    picture = Image.fromarray(unit_intensities(pixels))
    return np.asarray(ImageOps.pad(picture, (size, size), Image.Resampling.BILINEAR, color=0))


def _layout(source: Source, grid: Grid, numbers: np.ndarray, size: int) -> Layout:
    """Each slice is a box one voxel thick, and square in millimetres."""
    axial, voxel_mm = grid.axes[0], nib.affines.voxel_sizes(np.array(grid.affine))
    side_mm = np.delete(voxel_mm * grid.shape, axial).max()
    extra = np.rint(side_mm / voxel_mm - grid.shape).astype(int)
    square = [
        (-(more // 2), count + more - more // 2)
        for count, more in zip(grid.shape, extra.tolist(), strict=True)
    ]
    boxes = {
        f"slice_{place}": [(at, at + 1) if axis == axial else square[axis] for axis in range(3)]
        for place, at in enumerate(numbers.tolist(), start=1)
    }
    return Layout.model_validate(
        {"source": source, "names": list(boxes), "boxes": boxes, "grid": grid}
        | {"shape": (1, size, size), "of_slices": True}
    )
