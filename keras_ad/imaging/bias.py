"""Removing the scanner's slow changes of brightness."""

import SimpleITK as sitk

from keras_ad.imaging.grids import with_voxel_size

SHRINK = 5


def correct_bias(brain: sitk.Image, iterations: tuple[int, ...]) -> sitk.Image:
    """N4 on a brain whose background is zero. The field is smooth, so a coarse grid holds it."""
    fitting_mm = SHRINK * max(brain.GetSpacing())
    coarse = with_voxel_size(brain, fitting_mm)
    inside = with_voxel_size(sitk.Cast(brain > 0, sitk.sitkFloat32), fitting_mm) > 0.99
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(iterations)
    n4.Execute(coarse, inside)
    field = sitk.Exp(n4.GetLogBiasFieldAsImage(coarse))
    return sitk.Divide(brain, sitk.Resample(field, brain, useNearestNeighborExtrapolator=True))
