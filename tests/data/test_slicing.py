import nibabel as nib
import numpy as np
import pytest

from keras_ad.data.augmentation import augmented
from keras_ad.data.crops import cut_scan
from keras_ad.data.slicing import aligned_slices, mni_slices, squared
from keras_ad.errors import InputError
from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.template import template
from keras_ad.settings.slices import Slices


def coordinates(image):
    voxels = np.moveaxis(np.indices(image.shape), 0, -1)
    return np.moveaxis(nib.affines.apply_affine(image.affine, voxels), -1, 0)


def test_mni_slices_lie_every_2_mm_from_minus_40_to_10():
    heights = nib.Nifti1Image((coordinates(template())[2] + 100) / 250, template().affine)
    slices = cut_scan(heights, mni_slices(Slices(size=32)))
    np.testing.assert_allclose(slices[:, 0, 16, 16] * 250.0 - 100, range(-40, 11, 2), atol=0.2)


@pytest.mark.parametrize("axes", ["RAS", "LPI", "SLA"])
def test_a_slice_shows_the_front_at_the_top_and_the_left_at_the_left(axes):
    voxels = np.zeros((20, 40, 6), "float32")
    voxels[:4, -8:, 3:] = 1
    upright = nib.Nifti1Image(voxels, np.diag([2, 2, 5, 1]))
    turn = nib.orientations.ornt_transform(
        nib.io_orientation(upright.affine), nib.orientations.axcodes2ornt(axes)
    )
    scan = upright.as_reoriented(turn)
    low, high = cut_scan(scan, aligned_slices(Slices(size=40, count=2), Grid.of(scan)))[:, 0]
    expected = np.zeros((40, 40))
    expected[:8, 10:14] = 1
    assert not low.any()
    np.testing.assert_allclose(high, expected, atol=1e-3)


def test_more_slices_than_there_are_is_refused():
    with pytest.raises(InputError, match="have 6 axial slices"):
        aligned_slices(Slices(), Grid.of(nib.Nifti1Image(np.zeros((9, 9, 6)), np.eye(4))))
    with pytest.raises(InputError, match="does not hold 26 slices"):
        mni_slices(Slices(mni_z=(0, 10)))


def test_a_picture_is_padded_and_not_stretched():
    picture = np.full((20, 10), 200, "float32")
    picture[0, 0] = 0
    square = squared(picture, 40)
    assert square[20, 10:30] == pytest.approx(1)
    assert not square[:, :10].any()
    assert not square[:, 30:].any()


def test_augmentations_stay_within_table_1():
    size, bar = 224, np.zeros((200, 224, 224, 1), "float32")
    bar[:, 102:122, 52:172] = 0.6
    changed = augmented(bar, np.random.default_rng(0))[..., 0]
    shifts, angles, scales, grays = [], [], [], []
    for pixels in changed:
        points = np.argwhere(pixels > 0.33)
        spread = np.cov(points.T)
        shifts.append(points.mean(0) - (size - 1) / 2)
        angles.append(np.degrees(np.arctan2(2 * spread[0, 1], spread[1, 1] - spread[0, 0]) / 2))
        scales.append(np.sqrt(len(points) / (20 * 120)))
        grays.append(np.median(pixels[pixels > 0.33]) / 0.6)
    assert 12 < np.abs(shifts).max() <= 0.05 * size + 4.5
    assert 4.5 < np.abs(angles).max() < 5.2
    assert (min(scales), max(scales)) == pytest.approx((0.9, 1.1), abs=0.03)
    assert (min(grays), max(grays)) == pytest.approx((0.82, 1.2), abs=0.05)
    gray = augmented(np.full((1, size, size, 1), 0.5, "float32"), np.random.default_rng(0))
    assert gray[0, 80:140, 80:140].std() == pytest.approx(0.05, abs=0.003)
