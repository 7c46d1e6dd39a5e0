"""What the atlas expects at each voxel of the template, before any scan is seen."""

from dataclasses import dataclass
from functools import cache

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from keras_ad.imaging.atlases import atlas_file
from keras_ad.imaging.grids import from_nifti, template_brain, voxels_of
from keras_ad.imaging.labels import (
    CEREBRAL_WHITE_MATTER,
    CORTEX,
    OTHER_CSF,
    STRUCTURES,
    TISSUES,
)

# About the error of registration.
BLUR_MM = 1.5
REACH_MM = 6
# A voxel half fluid and half white matter looks gray, so a small gray structure takes only the
# voxels where the atlas expects it.
LEAST_PRIOR = 0.3
SMALL_GRAY = {number for numbers in STRUCTURES.values() for number in numbers} - {*TISSUES["csf"]}
# Background, vessels and the choroid plexus count as the fluid that they lie in.
MERGED = {0: OTHER_CSF, 30: OTHER_CSF, 62: OTHER_CSF, 31: 4, 63: 43}


@dataclass(frozen=True)
class Priors:
    """Arrays of (tissue, x, y, z) on `grid`, with the tissues in the order of `TISSUES`."""

    grid: sitk.Image
    probability: np.ndarray
    label: np.ndarray
    """The voxel's likeliest label, should it turn out to be of that tissue."""


@cache
def priors() -> Priors:
    grid = template_brain(1)
    atlas = _atlas(grid)
    probability, strongest = np.zeros((2, len(TISSUES), *atlas.shape), np.float32)
    label = _default_labels(grid)
    boxes = ndimage.find_objects(atlas)
    for tissue, numbers in enumerate(TISSUES.values()):
        for number in numbers:
            box = tuple(
                slice(max(side.start - REACH_MM, 0), side.stop + REACH_MM)
                for side in boxes[number - 1]
            )
            prior = ndimage.gaussian_filter(atlas[box] == number, BLUR_MM, output=np.float32)
            probability[tissue][box] += prior
            if number in SMALL_GRAY:
                prior[prior < LEAST_PRIOR] = 0
            label[tissue][box][prior > strongest[tissue][box]] = number
            np.maximum(strongest[tissue][box], prior, out=strongest[tissue][box])
    return Priors(grid, probability, label)


def _atlas(grid: sitk.Image) -> np.ndarray:
    """FreeSurfer's segmentation of an average brain, with only the labels of `TISSUES`."""
    image = from_nifti(nib.Nifti1Image.from_filename(atlas_file("desikan_killiany")))
    atlas = voxels_of(sitk.Resample(image, grid, interpolator=sitk.sitkNearestNeighbor))
    numbers = np.arange(3000, dtype=np.int16)
    numbers[1000:2000], numbers[2000:] = CORTEX["left"], CORTEX["right"]
    for number, merged in (MERGED | {number: number for number in SMALL_GRAY}).items():
        numbers[number] = merged
    return np.ascontiguousarray(numbers[atlas.astype(np.int16)])


def _default_labels(grid: sitk.Image) -> np.ndarray:
    """For a voxel that is out of reach of every label of its tissue."""
    columns = range(grid.GetWidth())
    is_left = [grid.TransformIndexToPhysicalPoint((column, 0, 0))[0] < 0 for column in columns]
    label = np.full((len(TISSUES), *grid.GetSize()), OTHER_CSF, np.int16)
    for tissue, sides in zip(label[1:], (CORTEX, CEREBRAL_WHITE_MATTER), strict=True):
        tissue[:] = np.where(is_left, sides["left"], sides["right"])[:, None, None]
    return label
