"""One scan, from the scanner's space to an aligned brain with labels, volumes and a verdict."""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
import SimpleITK as sitk

from keras_ad.imaging.bias import correct_bias
from keras_ad.imaging.grids import (
    affine_transform,
    crop,
    from_nifti,
    in_unit_range,
    template_brain,
    template_grid,
    to_nifti,
    voxel_mm3,
    voxels_of,
    with_voxel_size,
)
from keras_ad.imaging.icv import intracranial_volume
from keras_ad.imaging.labels import measure_volumes
from keras_ad.imaging.quality import Fit, find_problem, measure_fit
from keras_ad.imaging.registration import register
from keras_ad.imaging.segmentation import segment
from keras_ad.imaging.skull import brain_mask
from keras_ad.settings.preprocessing import Preprocessing

AIR_PERCENTILE = 2
# Inside the brain nothing is darker, so that zero means background.
DARKEST_BRAIN = 1e-3


@dataclass(frozen=True)
class PreparedScan:
    image: nib.Nifti1Image
    """The brain, warped onto the template's grid, in [0, 1]."""
    image_affine: nib.Nifti1Image
    """The same without the warp, which removes much of the atrophy."""
    labels: nib.Nifti1Image
    """FreeSurfer's numbers, on the scan's own grid."""
    volumes: dict[str, float]
    icv_source: str
    fit: Fit
    problem: str | None
    """Why the scan fails QC, if it does."""


def prepare_scan(scan: nib.Nifti1Image, settings: Preprocessing) -> PreparedScan:
    """Strip, correct, register, segment and check a scan from `load_scan`.

    Raises `InputError` if the scan holds no brain at all.
    """
    # ITK's sums, and so the volumes, would otherwise depend on how many scans share the cores.
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    head = _head(scan)
    mask = brain_mask(head)
    brain = _brain(head, mask, settings)
    registration = register(brain, warp_voxel_mm=2 * settings.voxel_mm)
    labels = segment(brain, registration.to_template())
    icv, icv_source = intracranial_volume(head, mask, registration.affine)
    volumes = {"icv": icv, **measure_volumes(voxels_of(labels), voxel_mm3(labels))}
    fit = measure_fit(brain, registration)
    return PreparedScan(
        image=_on_template_grid(brain, registration.to_scan()),
        image_affine=_on_template_grid(brain, affine_transform(registration.affine)),
        labels=_on_own_grid(labels, scan),
        volumes=volumes,
        icv_source=icv_source,
        fit=fit,
        problem=find_problem(fit, volumes, settings.least_correlation),
    )


def _head(scan: nib.Nifti1Image) -> sitk.Image:
    """RAS axes, and air at zero even where interpolation has left some voxels far below it."""
    head = from_nifti(nib.as_closest_canonical(scan))
    air = np.percentile(sitk.GetArrayViewFromImage(head)[::2, ::2, ::2], AIR_PERCENTILE)
    return in_unit_range(sitk.Maximum(sitk.Cast(head, sitk.sitkFloat32), float(air)))


def _brain(head: sitk.Image, mask: sitk.Image, settings: Preprocessing) -> sitk.Image:
    box = with_voxel_size(crop(head, mask), settings.voxel_mm)
    inside = sitk.Resample(mask, box, outputPixelType=sitk.sitkFloat32) > 0.5
    brain = correct_bias(
        sitk.Mask(sitk.Maximum(box, DARKEST_BRAIN), inside), settings.bias_iterations
    )
    return in_unit_range(brain)


def _on_template_grid(brain: sitk.Image, to_scan: sitk.Transform) -> nib.Nifti1Image:
    """Only the box around the template's brain is worth resampling."""
    box, whole = sitk.Resample(brain, template_brain(1), to_scan), template_grid()
    corner = whole.TransformPhysicalPointToIndex(box.GetOrigin())
    return to_nifti(sitk.Paste(whole, box, box.GetSize(), destinationIndex=corner))


def _on_own_grid(labels: sitk.Image, scan: nib.Nifti1Image) -> nib.Nifti1Image:
    resampled = sitk.Resample(labels, from_nifti(scan), interpolator=sitk.sitkNearestNeighbor)
    return nib.Nifti1Image(voxels_of(resampled), scan.affine)
