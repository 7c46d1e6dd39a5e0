"""Intracranial volume, from the head around the brain, which does not shrink with it."""

import nibabel as nib
import numpy as np
import SimpleITK as sitk

from keras_ad.imaging.grids import template_grid, values_at, voxels_of

RAYS = 1500
# Rays leave this point of MNI space upwards, clear of the face, the ears and the neck.
CENTRE_MM = np.array([0, -18, 8])
LEAST_RISE = 0.1
TO_BRAIN_EDGE_MM = np.arange(0, 130, 0.25)
BEYOND_BRAIN_MM = np.arange(0, 35, 0.25)
# From the inside of the skull to the middle of the scalp's brightness, in a typical adult.
SCALP_DEPTH_MM = 9.0
# As a share of the brain's intensity.
FAINTEST_SCALP = 0.1


def intracranial_volume(
    head: sitk.Image, mask: sitk.Image, affine: np.ndarray
) -> tuple[float, str]:
    """The volume in mm3, and whether the "skull" or only the "brain outline" gave it.

    `affine` leads from MNI space to the head. A sphere with the vault's mean radius holds about as
    much as the skull does.
    """
    centre = nib.affines.apply_affine(affine, CENTRE_MM)
    rays = _upward_directions() @ affine[:3, :3].T
    rays = (rays / np.linalg.norm(rays, axis=1, keepdims=True))[:, None]
    inside = values_at(mask, centre + rays * TO_BRAIN_EDGE_MM[:, None]) > 0.5
    edges = (inside * TO_BRAIN_EDGE_MM).max(axis=1, keepdims=True)
    profiles = values_at(head, centre + rays * (edges + BEYOND_BRAIN_MM)[..., None])
    faintest = FAINTEST_SCALP * np.median(voxels_of(head).T[voxels_of(mask).T > 0])
    # Noise brightens every single ray somewhere, but not their median.
    if _scalp(np.median(profiles, axis=0)).max() <= faintest:
        template_mm3 = np.count_nonzero(voxels_of(template_grid()))
        return float(abs(np.linalg.det(affine)) * template_mm3), "brain outline"
    scalp = _scalp(profiles)
    weights = scalp[scalp.max(axis=1) > faintest] ** 2
    to_scalp = np.median(weights @ BEYOND_BRAIN_MM / weights.sum(axis=1))
    radius = edges.mean() + to_scalp - SCALP_DEPTH_MM
    return float(4 / 3 * np.pi * radius**3), "skull"


def _scalp(profiles: np.ndarray) -> np.ndarray:
    """Outwards a ray darkens through fluid and bone. What brightens again is marrow or scalp."""
    return profiles - np.minimum.accumulate(profiles, axis=-1)


def _upward_directions() -> np.ndarray:
    """Unit vectors, spread evenly on a Fibonacci spiral."""
    rise = np.linspace(LEAST_RISE, 1, RAYS)
    angle = np.arange(RAYS) * np.pi * (3 - np.sqrt(5))
    level = np.sqrt(1 - rise**2)
    return np.column_stack([level * np.cos(angle), level * np.sin(angle), rise])
