"""Labelling a brain in its own space: the scan decides the tissue, and the atlas its name.

An atlas alone would hide atrophy, by giving a hippocampus the fluid that has taken its place.
"""

import numpy as np
import SimpleITK as sitk
from scipy.special import softmax

from keras_ad.imaging.grids import image_like, voxels_of
from keras_ad.imaging.priors import priors

# Added to every prior, so that a clear intensity overrules the atlas anywhere.
DOUBT = 0.01
FITTED_VOXELS = 50_000
ITERATIONS = 15


def segment(brain: sitk.Image, to_template: sitk.Transform) -> sitk.Image:
    """FreeSurfer's label numbers for each voxel of a brain whose background is zero."""
    voxels, atlas = voxels_of(brain), priors()
    inside = voxels > 0
    places = _places_in(atlas.grid, brain, to_template)[inside]
    probability = atlas.probability.reshape(len(atlas.probability), -1)[:, places]
    tissue = classify_tissue(voxels[inside], probability + DOUBT)
    labels = np.zeros(voxels.shape, np.int16)
    labels[inside] = atlas.label.reshape(len(atlas.label), -1)[tissue, places]
    return image_like(brain, labels)


def classify_tissue(intensities: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each voxel's likeliest row of `prior` (tissue, voxel), under a Gaussian mixture fitted by EM.

    The tissues share one variance. Without a prior, a mixed voxel then goes to the tissue that
    fills most of it, where separate variances would give it to the most varied one.
    """
    step = max(1, len(intensities) // FITTED_VOXELS)
    sample, sample_prior = intensities[::step], prior[:, ::step]
    membership = sample_prior / sample_prior.sum(axis=0)
    for _ in range(ITERATIONS):
        means = (membership * sample).sum(axis=1, keepdims=True) / membership.sum(1, keepdims=True)
        variance = (membership * (sample - means) ** 2).sum(axis=0).mean()
        membership = softmax(_log_posterior(sample, sample_prior, means, variance), axis=0)
    return _log_posterior(intensities, prior, means, variance).argmax(axis=0)


def _log_posterior(
    intensities: np.ndarray, prior: np.ndarray, means: np.ndarray, variance: float
) -> np.ndarray:
    return np.log(prior) - (intensities - means) ** 2 / (2 * variance + np.finfo(np.float32).eps)


def _places_in(grid: sitk.Image, brain: sitk.Image, to_grid: sitk.Transform) -> np.ndarray:
    """For each voxel of the brain, the flat index of its voxel in `grid`."""
    numbered = np.arange(grid.GetNumberOfPixels(), dtype=np.int32).reshape(grid.GetSize())
    return voxels_of(
        sitk.Resample(image_like(grid, numbered), brain, to_grid, sitk.sitkNearestNeighbor)
    )
