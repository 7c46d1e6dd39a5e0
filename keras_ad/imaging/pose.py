"""A first guess at how a brain lies, from which registration can find its way."""

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from keras_ad.imaging.grids import (
    template_brain,
    to_nifti,
    values_at,
    voxel_mm3,
    with_voxel_size,
)

VOXEL_MM = 6
NODS_DEGREES = np.arange(-40, 41, 10)


def find_pose(brain: sitk.Image) -> np.ndarray:
    """The rotation, size and shift from MNI space to the scan that match the template best.

    Every order of the axes is tried, so that a wrong header shows as a large rotation.
    """
    target, brain = template_brain(VOXEL_MM), with_voxel_size(brain, VOXEL_MM)
    (target_points, target_mm3), (points, mm3) = _body(target), _body(brain)
    scale = np.cbrt(mm3 / target_mm3)
    nods = Rotation.from_euler("x", NODS_DEGREES[:, None], degrees=True).as_matrix()
    turns = Rotation.create_group("O").as_matrix()
    candidates = scale * (turns[:, None] @ nods).reshape(-1, 3, 3)
    centre, target_centre = points.mean(axis=0), target_points.mean(axis=0)
    seen = values_at(brain, (target_points - target_centre) @ candidates.mT + centre)
    likeness = np.corrcoef(values_at(target, target_points), seen)[0, 1:]
    best = candidates[np.nan_to_num(likeness).argmax()]
    return nib.affines.from_matvec(best, centre - best @ target_centre)


def rotation_degrees(affine: np.ndarray) -> float:
    """The angle of the rotation that is nearest to the affine."""
    left, _, right = np.linalg.svd(affine[:3, :3])
    return float(np.degrees(np.arccos(np.clip((np.trace(left @ right) - 1) / 2, -1, 1))))


def _body(brain: sitk.Image) -> tuple[np.ndarray, float]:
    """The points of the brain, and their volume."""
    volume = to_nifti(brain)
    voxels = np.asarray(volume.dataobj)
    indices = np.argwhere(voxels > np.median(voxels[voxels > 0]) / 3)
    return nib.affines.apply_affine(volume.affine, indices), len(indices) * voxel_mm3(brain)
