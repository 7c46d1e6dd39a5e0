"""Automatic quality control. A problem is a sentence that says what is wrong and what to do."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from keras_ad.cohorts.columns import VOLUME_LIMITS
from keras_ad.imaging.grids import affine_transform, template_brain, voxels_of, with_voxel_size
from keras_ad.imaging.pose import rotation_degrees
from keras_ad.imaging.registration import Registration

# Coarse enough that noise and a person's own folds count for little.
VOXEL_MM = 4
TISSUE_ABOVE = 0.3

MOST_MISSING = 0.1
MOST_STRETCH = 1.5
MOST_ROTATION_DEGREES = 50
# Lower than for a scan that we warp ourselves: the user's may be affine only, and have a skull.
LEAST_CORRELATION_IN_MNI = 0.45


@dataclass(frozen=True)
class Fit:
    """How well a registered brain fits the template."""

    correlation: float
    missing: float
    """The share of the template's tissue that the affine places outside the brain."""
    stretch: float
    """The affine's largest scale over its smallest."""
    rotation_degrees: float


def measure_fit(brain: sitk.Image, registration: Registration) -> Fit:
    covered = _over_template_tissue(
        brain > 0, affine_transform(registration.affine), sitk.sitkNearestNeighbor
    )
    return Fit(
        correlation=template_correlation(brain, registration.to_scan()),
        missing=float(1 - covered.mean()),
        stretch=float(np.linalg.cond(registration.affine[:3, :3])),
        rotation_degrees=rotation_degrees(registration.affine),
    )


def template_correlation(image: sitk.Image, to_scan: sitk.Transform) -> float:
    """Within the template's tissue, as the background would flatter any blob of the right size."""
    expected = _over_template_tissue(template_brain(VOXEL_MM), sitk.Transform())
    seen = _over_template_tissue(with_voxel_size(image, VOXEL_MM), to_scan)
    return float(np.corrcoef(expected, seen)[0, 1]) if np.ptp(seen) else 0.0


def find_problem(fit: Fit, volumes: dict[str, float], least_correlation: float) -> str | None:
    """The first check that fails, because the later ones mean little after it."""
    if fit.correlation < least_correlation:
        return (
            f"It does not match the template (correlation {fit.correlation:.2f}, under "
            f"{least_correlation:g}). Give a T1-weighted scan of the whole brain, and check that "
            "its header does not swap or invert its axes."
        )
    # Turning it upright would be easy, but an inverted axis also mirrors it, and that cannot be
    # told from a rotation: left and right might change places.
    if fit.rotation_degrees > MOST_ROTATION_DEGREES:
        return (
            f"The brain lies {fit.rotation_degrees:.0f} degrees from upright, so the header swaps "
            "or inverts its axes. Correct the header, or convert the scan again."
        )
    if fit.missing > MOST_MISSING:
        return (
            f"About {fit.missing:.0%} of the brain is missing. Give a scan that covers all of it."
        )
    if fit.stretch > MOST_STRETCH:
        return (
            f"The brain is {fit.stretch:.1f} times too long along one axis. "
            "Correct the voxel size in the header."
        )
    for name, mm3 in volumes.items():
        if not VOLUME_LIMITS[name].lowest <= mm3 <= VOLUME_LIMITS[name].highest:
            return f"Its {name} of {mm3:.0f} mm3 is implausible. Look at the scan and its labels."
    return None


def find_problem_in_mni(image: sitk.Image) -> str | None:
    """For a scan that the user says is in MNI space already."""
    correlation = template_correlation(image, sitk.Transform())
    if correlation >= LEAST_CORRELATION_IN_MNI:
        return None
    return (
        f"Its space is mni, but it does not match the template (correlation {correlation:.2f}, "
        f"under {LEAST_CORRELATION_IN_MNI}). Set its space to native to have it registered."
    )


def _over_template_tissue(
    image: sitk.Image, to_scan: sitk.Transform, interpolator: int = sitk.sitkLinear
) -> np.ndarray:
    target = template_brain(VOXEL_MM)
    resampled = sitk.Resample(image, target, to_scan, interpolator)
    return voxels_of(resampled)[voxels_of(target) > TISSUE_ABOVE]
