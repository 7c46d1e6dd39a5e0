import numpy as np

from keras_ad.imaging.labels import measure_volumes
from keras_ad.imaging.segmentation import classify_tissue


def test_clear_intensities_overrule_a_prior_that_is_often_wrong():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 30_000)
    guess = np.where(rng.random(truth.size) < 0.7, truth, rng.integers(0, 3, truth.size))
    prior = np.where(np.arange(3)[:, None] == guess, 0.8, 0.1)
    intensities = np.array([20, 55, 90])[truth] + rng.normal(0, 5, truth.size)
    assert (classify_tissue(intensities, prior) == truth).mean() > 0.995


def test_volumes_follow_freesurfers_numbers():
    labels = np.array([0, 17, 17, 53, 4, 5, 5, 24, 2, 41, 3, 2006, 54])
    assert measure_volumes(labels, voxel_mm3=2) == {
        "csf": 8,
        "gray_matter": 12,
        "white_matter": 4,
        "whole_brain": 16,
        "hippocampus_left": 4,
        "hippocampus_right": 2,
        "amygdala_left": 0,
        "amygdala_right": 2,
        "ventricle_left": 6,
        "ventricle_right": 0,
        "entorhinal_left": 0,
        "entorhinal_right": 2,
    }
