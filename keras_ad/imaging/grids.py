"""Images as SimpleITK holds them, and moving them between grids.

Physical points are NIfTI's RAS millimetres throughout, because SimpleITK never touches a file here.
"""

from functools import cache

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from keras_ad.imaging.scans import unit_intensities
from keras_ad.imaging.template import template

MARGIN_MM = 6


def from_nifti(image: nib.Nifti1Image) -> sitk.Image:
    axes, origin = nib.affines.to_matvec(image.affine)
    spacing = nib.affines.voxel_sizes(image.affine)
    converted = _from_voxels(np.asarray(image.dataobj))
    converted.SetOrigin(origin)
    converted.SetSpacing(spacing)
    converted.SetDirection((axes / spacing).ravel())
    return converted


def to_nifti(image: sitk.Image) -> nib.Nifti1Image:
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return nib.Nifti1Image(voxels_of(image), nib.affines.from_matvec(axes, image.GetOrigin()))


def voxels_of(image: sitk.Image) -> np.ndarray:
    """The voxels in nibabel's order of axes."""
    return sitk.GetArrayFromImage(image).T


def image_like(grid: sitk.Image, voxels: np.ndarray) -> sitk.Image:
    image = _from_voxels(voxels)
    image.CopyInformation(grid)
    return image


def _from_voxels(voxels: np.ndarray) -> sitk.Image:
    """SimpleITK would reorder them too, but several times slower."""
    return sitk.GetImageFromArray(np.ascontiguousarray(voxels.T))


def in_unit_range(image: sitk.Image) -> sitk.Image:
    # In SimpleITK's order of axes, in which NumPy meets the voxels as they lie in memory.
    return image_like(image, unit_intensities(sitk.GetArrayViewFromImage(image)).T)


def voxel_mm3(image: sitk.Image) -> float:
    return float(abs(np.linalg.det(np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())))


def crop(image: sitk.Image, mask: sitk.Image) -> sitk.Image:
    """The box around the mask with a margin, as far as the image reaches."""
    inside = voxels_of(mask) > 0
    box = []
    for axis, mm in enumerate(image.GetSpacing()):
        filled = np.flatnonzero(inside.any(axis=tuple({0, 1, 2} - {axis})))
        margin = round(MARGIN_MM / mm)
        box.append(slice(max(int(filled[0]) - margin, 0), int(filled[-1]) + margin + 1))
    return image[box]


def with_voxel_size(image: sitk.Image, mm: float) -> sitk.Image:
    """The same field of view in cubic voxels, smoothed first where they are larger."""
    spacing = np.array(image.GetSpacing())
    grid = sitk.Image(np.rint(image.GetSize() * spacing / mm).astype(int).tolist(), sitk.sitkUInt8)
    grid.SetSpacing([mm] * 3)
    grid.SetDirection(image.GetDirection())
    grid.SetOrigin(image.TransformContinuousIndexToPhysicalPoint((mm / spacing - 1) / 2))
    # Binning is the cheapest guard against aliasing.
    binned = sitk.BinShrink(image, np.maximum(mm / spacing + 0.25, 1).astype(int).tolist())
    return sitk.Resample(binned, grid, useNearestNeighborExtrapolator=True)


def values_at(image: sitk.Image, points: np.ndarray) -> np.ndarray:
    """Linear interpolation at physical points (..., 3). Beyond the image the value is 0."""
    volume = to_nifti(image)
    indices = nib.affines.apply_affine(np.linalg.inv(volume.affine), points)
    return ndimage.map_coordinates(volume.dataobj, np.moveaxis(indices, -1, 0), np.float32, order=1)


def affine_transform(matrix: np.ndarray) -> sitk.AffineTransform:
    return sitk.AffineTransform(matrix[:3, :3].ravel(), matrix[:3, 3])


@cache
def template_grid() -> sitk.Image:
    """The whole template, with intensities in [0, 1]."""
    return in_unit_range(from_nifti(template()))


@cache
def template_brain(voxel_mm: float) -> sitk.Image:
    """The template without most of its background, which would only cost time."""
    return with_voxel_size(crop(template_grid(), template_grid()), voxel_mm)
