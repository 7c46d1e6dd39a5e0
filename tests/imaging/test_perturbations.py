import nibabel as nib
import numpy as np
import pytest
from invented.folded_heads import PICTURE, head
from scipy import ndimage

from keras_ad.imaging.perturbations import perturbed_pictures, perturbed_scans

# Far from the origin, with axes in an unusual order.
AFFINE = np.array([[0, 0, -3, 400], [2, 0, 0, -300], [0, 2.5, 0, 90], [0, 0, 0, 1]])


def of_volume(seed):
    voxels = np.pad(head(0), 3).astype(np.float32)
    scans = perturbed_scans(nib.Nifti1Image(voxels, AFFINE), np.random.default_rng(seed))
    return voxels, [scan.get_fdata() for scan in scans], np.array([2, 2.5, 3])


def of_picture(seed):
    pixels = head(0, PICTURE)
    return pixels, list(perturbed_pictures(pixels, np.random.default_rng(seed))), 200 / 72


@pytest.mark.parametrize("perturbed", [of_volume, of_picture])
def test_each_fault_has_its_stated_strength_and_follows_the_seed(perturbed):
    clean, faulty, voxel_mm = perturbed(0)
    moving, biased, noisy, misaligned = faulty
    tissue = clean > 100
    assert not any(each[clean == 0].any() for each in (moving, biased, noisy))
    assert 0.9 < np.corrcoef(moving.ravel(), clean.ravel())[0, 1] < 0.9999
    assert 0.02 < np.abs(np.log(biased[tissue] / clean[tissue])).max() < 0.4
    brightest = np.percentile(clean[clean > 0], 99.5)
    assert (noisy - clean)[tissue].std() == pytest.approx(0.05 * brightest, rel=0.1)
    shift = np.subtract(ndimage.center_of_mass(misaligned), ndimage.center_of_mass(clean))
    assert np.linalg.norm(shift * voxel_mm) == pytest.approx(2, abs=0.1)
    for first, again, other in zip(faulty, perturbed(0)[1], perturbed(1)[1], strict=True):
        assert np.array_equal(first, again)
        assert not np.allclose(first, other)
