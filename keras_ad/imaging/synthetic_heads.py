"""One invented head: the template with atrophy, deformed and imaged with a scanner's faults."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from keras_ad.imaging.regions import region_mask
from keras_ad.imaging.scans import unit_intensities
from keras_ad.imaging.template import template

Space = Literal["native", "mni"]

# Intensities, where the brightest white matter is 1.
CSF = 0.2
BACKGROUND_BELOW = 0.05
NOISE = 0.02
BIAS = {"native": 0.08, "mni": 0.02}
STORED_WHITE = 1000

# At the highest grade.
RIM_MM = 2.0
CORE_LOSS = 0.6
VENTRICLE_GROWTH_MM = 3.0

WARP_MM = {"native": 1.5, "mni": 0.5}
MOST_TILT_DEGREES = 8
MOST_SHIFT_MM = 5
# The template is larger than most people's brains.
SIZES = (0.88, 1.0)
NATIVE_FIELD_MM = np.array([184, 220, 184])
BRAIN_CENTRE_MM = np.array([0, -18, 6])


@dataclass(frozen=True)
class Anatomy:
    """What the heads of one cohort share, in MNI space at their voxel size."""

    voxel_mm: float
    affine: np.ndarray
    healthy: np.ndarray
    wasting: np.ndarray
    """The share of each voxel's tissue that the highest grade would take; above 1 at the rim."""
    ventricle_distance_mm: np.ndarray
    """From the edge of the ventricles that grow."""


def make_anatomy(voxel_mm: float, atrophy_in: Sequence[str]) -> Anatomy:
    def coarse(voxels: np.ndarray) -> np.ndarray:
        blurred = ndimage.gaussian_filter(voxels.astype(np.float32), (voxel_mm - 1) / 2)
        shape = [math.ceil(size / voxel_mm) for size in voxels.shape]
        return ndimage.affine_transform(blurred, [voxel_mm] * 3, output_shape=shape, order=1)

    tissue, ventricles = np.zeros((2, *template().shape), bool)
    for name in atrophy_in:
        (ventricles if name.startswith("ventricle") else tissue)[region_mask(name)] = True
    share = coarse(tissue)
    rim = 1 - ndimage.gaussian_filter(share, RIM_MM / voxel_mm)
    return Anatomy(
        voxel_mm=voxel_mm,
        affine=template().affine @ np.diag([voxel_mm, voxel_mm, voxel_mm, 1]),
        healthy=coarse(unit_intensities(np.asarray(template().dataobj))),
        wasting=share * (CORE_LOSS + 2 * rim),
        ventricle_distance_mm=_voxels_away(coarse(ventricles) >= 0.5) * voxel_mm,
    )


def make_head(
    anatomy: Anatomy, grade: float, space: Space, rng: np.random.Generator
) -> nib.Nifti1Image:
    """A skull-less T1 volume whose atrophy has a `grade` from 0 (none) to 1."""
    if space == "mni":
        affine, shape, to_mni = anatomy.affine, anatomy.healthy.shape, np.eye(4)
    else:
        (affine, shape), to_mni = _native_grid(anatomy.voxel_mm), _random_pose(rng)
    to_anatomy = (np.linalg.inv(anatomy.affine) @ to_mni @ affine).astype(np.float32)
    points = np.tensordot(to_anatomy[:3, :3], np.indices(shape, np.float32), axes=1)
    for along_axis, offset in zip(points, to_anatomy[:3, 3], strict=True):
        along_axis += offset + WARP_MM[space] / anatomy.voxel_mm * _smooth_field(shape, 8, rng)
    brain = ndimage.map_coordinates(_atrophied(anatomy, grade), points, order=1)
    brain *= np.exp(BIAS[space] * _smooth_field(shape, 3, rng))
    inside = brain >= BACKGROUND_BELOW
    signal = np.abs(brain + NOISE * rng.standard_normal(shape, np.float32)) * inside
    return nib.Nifti1Image(np.rint(STORED_WHITE * signal).astype(np.int16), affine)


def _atrophied(anatomy: Anatomy, grade: float) -> np.ndarray:
    """Tissue turns to fluid where it lies, so registration cannot warp all of the loss away."""
    flooded = (grade * VENTRICLE_GROWTH_MM - anatomy.ventricle_distance_mm) / anatomy.voxel_mm
    loss = np.maximum(grade * anatomy.wasting, flooded).clip(0, 1)
    return anatomy.healthy - loss * np.maximum(anatomy.healthy - CSF, 0)


def _voxels_away(mask: np.ndarray) -> np.ndarray:
    """How many voxels lie between each voxel and the mask."""
    if not mask.any():
        return np.full(mask.shape, np.inf, np.float32)
    return np.maximum(ndimage.distance_transform_edt(~mask) - 1, 0).astype(np.float32)


def _native_grid(voxel_mm: float) -> tuple[np.ndarray, tuple[int, ...]]:
    """RAS about the scanner's centre, unlike the template's grid."""
    shape = tuple(math.ceil(mm / voxel_mm) for mm in NATIVE_FIELD_MM)
    return nib.affines.from_matvec(np.eye(3) * voxel_mm, -NATIVE_FIELD_MM / 2), shape


def _random_pose(rng: np.random.Generator) -> np.ndarray:
    """From the scanner's millimetres to MNI's."""
    angles = rng.uniform(-MOST_TILT_DEGREES, MOST_TILT_DEGREES, 3)
    rotation = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    shift = rng.uniform(-MOST_SHIFT_MM, MOST_SHIFT_MM, 3)
    return nib.affines.from_matvec(rotation / rng.uniform(*SIZES, (3, 1)), BRAIN_CENTRE_MM + shift)


def _smooth_field(shape: tuple[int, ...], bumps: int, rng: np.random.Generator) -> np.ndarray:
    """Random, of variance 1: a sum of Gaussian bumps, so many along each axis."""
    field = rng.standard_normal((bumps,) * 3, np.float32)
    for size in shape:
        distances = np.arange(bumps)[:, None] - np.linspace(0, bumps - 1, size)
        weights = np.exp(-(distances**2), dtype=np.float32)
        field = np.tensordot(field, weights / np.linalg.norm(weights, axis=0), axes=(0, 0))
    return field
