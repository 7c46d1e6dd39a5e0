import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from keras_ad.imaging.boxes import Grid, crop_affine, resample


def test_a_crop_of_the_boxs_own_size_is_its_voxels_with_axial_slices_first():
    voxels = np.random.default_rng(0).random((9, 10, 11), np.float32)
    image = nib.Nifti1Image(voxels, np.diag([-2, 1, 3, 1]))
    affine = crop_affine(Grid.of(image), ((0, 4), (2, 7), (5, 11)), (6, 5, 4))
    expected = voxels[0:4, 2:7, 5:11][::-1].T
    np.testing.assert_allclose(resample(image, affine, (6, 5, 4)), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_a_ramp_is_sampled_at_the_right_place_on_any_oblique_grid(seed):
    rng = np.random.default_rng(seed)
    axes = Rotation.random(random_state=seed).as_matrix() * rng.uniform(0.8, 2, 3)
    affine = nib.affines.from_matvec(axes, -axes @ [30, 30, 30])
    slope = rng.normal(size=3)
    places = nib.affines.apply_affine(affine, np.moveaxis(np.indices((60, 60, 60)), 0, -1))
    image = nib.Nifti1Image(places @ slope, affine)
    grid = Grid.of(nib.Nifti1Image(np.zeros((20, 20, 20)), np.eye(4)))

    crop = resample(image, crop_affine(grid, ((0, 8), (2, 8), (1, 5)), (2, 2, 2)), (2, 2, 2))

    z, y, x = np.meshgrid([1.5, 3.5], [3, 6], [1.5, 5.5], indexing="ij")
    np.testing.assert_allclose(crop, np.stack([x, y, z], axis=-1) @ slope, atol=1e-3)


@pytest.mark.parametrize("size", [40, 24, 17])
@pytest.mark.parametrize("axis", range(3))
def test_stripes_too_fine_for_the_crop_do_not_alias(axis, size):
    stripes = (np.indices((100, 100, 100))[axis] % 2).astype(np.float32)
    image = nib.Nifti1Image(stripes, np.eye(4))
    affine = crop_affine(Grid.of(image), ((14, 86),) * 3, (size,) * 3)
    assert np.abs(resample(image, affine, (size,) * 3) - 0.5).max() < 0.05


def test_edges_keep_their_brightness_and_the_outside_is_nan():
    image = nib.Nifti1Image(np.ones((12, 12, 12), np.float32), np.eye(4))
    crop = resample(
        image, crop_affine(Grid.of(image), ((-6, 12), (0, 12), (0, 12)), (30, 4, 6)), (30, 4, 6)
    )
    assert np.isnan(crop[..., :2]).all()
    np.testing.assert_allclose(crop[..., 2:], 1, atol=1e-6)
