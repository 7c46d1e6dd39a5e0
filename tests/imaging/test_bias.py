import nibabel as nib
import numpy as np

from keras_ad.imaging.bias import correct_bias
from keras_ad.imaging.grids import from_nifti, voxels_of
from keras_ad.settings.preprocessing import Preprocessing


def test_a_known_field_is_removed_and_the_contrast_is_kept():
    x, y, z = np.indices((80, 80, 80)) - 40
    ball = x**2 + y**2 + z**2 < 36**2
    white = ball & ((x // 8 + y // 8 + z // 8) % 2 == 0)
    biased = (0.6 * ball + 0.4 * white) * np.exp(x / 200 - z / 300)
    image = from_nifti(nib.Nifti1Image(biased.astype(np.float32), np.eye(4)))

    corrected = voxels_of(correct_bias(image, Preprocessing().bias_iterations))

    def variation(voxels):
        return voxels[white].std() / voxels[white].mean()

    assert variation(corrected) < variation(biased) / 2
    assert 0.55 < corrected[ball & ~white].mean() / corrected[white].mean() < 0.65
    assert not corrected[~ball].any()
