"""Removing the scanner's slow changes of brightness."""

import SimpleITK as sitk

from keras_ad.imaging.grids import with_voxel_size

FITTING_VOXEL_MM = 4
ITERATIONS = (25, 25, 25)


def correct_bias(brain: sitk.Image) -> sitk.Image:
    """N4 on a brain whose background is zero. The field is smooth, so a coarse grid holds it."""
    coarse = with_voxel_size(brain, FITTING_VOXEL_MM)
    inside = with_voxel_size(sitk.Cast(brain > 0, sitk.sitkFloat32), FITTING_VOXEL_MM) > 0.99
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(ITERATIONS)
    n4.Execute(coarse, inside)
    field = sitk.Exp(n4.GetLogBiasFieldAsImage(coarse))
    return sitk.Divide(brain, sitk.Resample(field, brain, useNearestNeighborExtrapolator=True))
