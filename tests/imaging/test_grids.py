import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from keras_ad.imaging.grids import from_nifti, to_nifti, values_at, voxel_mm3, with_voxel_size

AXES = Rotation.from_euler("xyz", [20, 50, -100], degrees=True).as_matrix() * [-1, 1.5, 0.8]
OBLIQUE = nib.affines.from_matvec(AXES, [5, -40, 12])
SHAPE = (36, 24, 45)
GRADIENT = np.array([1, -2, 3])


@pytest.fixture
def ramp():
    """Its value at a point is known from the point alone."""
    points = nib.affines.apply_affine(OBLIQUE, np.moveaxis(np.indices(SHAPE), 0, -1))
    return from_nifti(nib.Nifti1Image((points @ GRADIENT).astype(np.float32), OBLIQUE))


def test_an_oblique_image_keeps_its_place(ramp):
    point = nib.affines.apply_affine(OBLIQUE, [3, 4, 5])
    assert ramp.TransformIndexToPhysicalPoint((3, 4, 5)) == pytest.approx(point)
    assert ramp[3, 4, 5] == pytest.approx(point @ GRADIENT)
    assert voxel_mm3(ramp) == pytest.approx(1.2)
    np.testing.assert_allclose(to_nifti(ramp).affine, OBLIQUE, atol=1e-6)


@pytest.mark.parametrize("mm", [0.5, 2, 4])
def test_another_voxel_size_moves_nothing(ramp, mm):
    resampled = with_voxel_size(ramp, mm)
    points = nib.affines.apply_affine(OBLIQUE, [[18, 12, 22], [12.3, 9.1, 30.7]])
    assert resampled.GetSize() == (36 / mm,) * 3
    np.testing.assert_allclose(values_at(resampled, points), points @ GRADIENT, atol=1e-3)
