import nibabel as nib
import numpy as np
import pytest

from keras_ad.imaging.grids import from_nifti
from keras_ad.imaging.icv import CENTRE_MM, intracranial_volume

AFFINE = nib.affines.from_matvec(np.eye(3), CENTRE_MM - 100)
RADIUS = np.linalg.norm(np.indices((200, 200, 200), np.float32) - 100, axis=0)


def measure(brain_mm, skull_mm=None):
    """A ball of brain in a ball of fluid, in 6 mm of bone, in 6 mm of scalp, with noise."""
    edges = [brain_mm, *([skull_mm, skull_mm + 6, skull_mm + 12] if skull_mm else [])]
    head = np.select([edge > RADIUS for edge in edges], [0.6, 0.15, 0.05, 0.9][: len(edges)])
    head = np.abs(head + np.random.default_rng(0).normal(0, 0.04, head.shape))
    images = head.astype(np.float32), (brain_mm > RADIUS).astype(np.uint8)
    return intracranial_volume(
        *(from_nifti(nib.Nifti1Image(voxels, AFFINE)) for voxels in images), np.eye(4)
    )


@pytest.mark.parametrize(("brain_mm", "skull_mm"), [(69, 70), (62, 70), (62, 76)])
def test_the_volume_is_the_skulls_whatever_the_brains(brain_mm, skull_mm):
    expected = pytest.approx(4 / 3 * np.pi * skull_mm**3, rel=0.02)
    assert measure(brain_mm, skull_mm) == (expected, "skull")


def test_noise_is_not_taken_for_a_scalp():
    assert measure(brain_mm=70)[1] == "brain outline"
