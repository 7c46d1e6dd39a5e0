"""Boxes on a grid of voxels, and what an image holds inside one."""

from typing import Self

import nibabel as nib
import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy import ndimage

from keras_ad.settings.regions import Box

# Headers hold float32, and each converter rounds in its own way.
GRID_TOLERANCE_MM = 0.01
# The blur that one voxel stands for. Less lets fine stripes through a modest resizing.
VOXEL_SIGMA = 0.55
BLUR_REACH_SIGMAS = 3


class Grid(BaseModel):
    """Where a volume's voxels lie."""

    model_config = ConfigDict(frozen=True)

    shape: tuple[int, int, int]
    affine: tuple[tuple[float, float, float, float], ...]

    @classmethod
    def of(cls, image: nib.Nifti1Image) -> Self:
        return cls.model_validate({"shape": image.shape, "affine": image.affine.tolist()})

    @property
    def axes(self) -> list[int]:
        """The voxel axes that run bottom to top, back to front and left to right, or in reverse."""
        return np.argsort(-nib.io_orientation(np.array(self.affine))[:, 0]).tolist()

    def matches(self, other: "Grid") -> bool:
        same_place = np.allclose(self.affine, other.affine, rtol=0, atol=GRID_TOLERANCE_MM)
        return self.shape == other.shape and same_place

    def __str__(self) -> str:
        affine = np.array(self.affine)
        size = "x".join(map(str, self.shape))
        voxel = "x".join(f"{mm:.3g}" for mm in nib.affines.voxel_sizes(affine))
        origin = ", ".join(f"{mm:.5g}" for mm in affine[:3, 3])
        return f"{size} voxels of {voxel} mm, {''.join(nib.aff2axcodes(affine))}, from ({origin})"


def box_slices(box: Box) -> tuple[slice, ...]:
    """Index the part of the box that lies inside its volume."""
    return tuple(slice(max(start, 0), stop) for start, stop in box)


def crop_affine(grid: Grid, box: Box, shape: tuple[int, int, int]) -> np.ndarray:
    """The affine of a crop that fills the box, and runs upwards, forwards and to the right."""
    directions = nib.io_orientation(np.array(grid.affine))[:, 1]
    crop_to_grid = np.diag([0.0, 0, 0, 1])
    for crop_axis, axis in enumerate(grid.axes):
        start, stop = box[axis]
        step = directions[axis] * (stop - start) / shape[crop_axis]
        crop_to_grid[axis, crop_axis] = step
        crop_to_grid[axis, 3] = (start + stop - 1) / 2 - step * (shape[crop_axis] - 1) / 2
    return np.array(grid.affine) @ crop_to_grid


def resample(image: nib.Nifti1Image, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The image on another grid, blurred as far as coarser voxels need. NaN outside the image."""
    to_image = np.linalg.inv(image.affine) @ affine
    points = nib.affines.apply_affine(to_image, np.indices(shape).reshape(3, -1).T)
    inside = ((points >= -0.5) & (points <= np.array(image.shape) - 0.5)).all(axis=1)
    steps = np.linalg.norm(to_image[:3, :3], axis=1)
    # Add only the blur that the image's own voxels lack. Blurs add up in squares.
    sigmas = VOXEL_SIGMA * np.sqrt(np.maximum(steps**2 - 1, 0))
    values = np.full(len(points), np.nan, np.float32)
    if inside.any():
        values[inside] = _blurred_at(np.asarray(image.dataobj), points[inside], sigmas)
    return values.reshape(shape)


def _blurred_at(voxels: np.ndarray, points: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Blur only the neighbourhood of the points, which is far less work than the whole volume."""
    margin = BLUR_REACH_SIGMAS * sigmas + 2
    starts = np.maximum(points.min(axis=0) - margin, 0).astype(int)
    stops = (points.max(axis=0) + margin + 1).astype(int)
    near = voxels[tuple(map(slice, starts, stops))].astype(np.float32)
    blurred = ndimage.gaussian_filter(near, sigmas, mode="nearest", truncate=BLUR_REACH_SIGMAS)
    return ndimage.map_coordinates(blurred, (points - starts).T, order=1, mode="nearest")
