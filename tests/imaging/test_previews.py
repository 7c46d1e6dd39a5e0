import nibabel as nib
import numpy as np
import pytest

from keras_ad.imaging.previews import PANEL_PIXELS, plain_preview


@pytest.mark.parametrize("order", [[[0, 1], [1, 1], [2, 1]], [[2, -1], [0, -1], [1, 1]]])
def test_left_is_left_and_up_is_up_however_the_scan_is_stored(order):
    voxels = np.zeros((40, 40, 40), np.float32)
    voxels[:10, :, 30:] = 1
    left_top = nib.Nifti1Image(voxels, np.eye(4)).as_reoriented(order)
    coronal = np.asarray(plain_preview(left_top))[:, PANEL_PIXELS : 2 * PANEL_PIXELS, 0]
    assert np.argwhere(coronal > 127).mean(axis=0) == pytest.approx([PANEL_PIXELS / 8] * 2, abs=1)
