"""Finding the brain in a scan, with or without a skull around it."""

from functools import cache
from typing import Any

import numpy as np
import SimpleITK as sitk

from keras_ad.errors import InputError
from keras_ad.imaging.grids import image_like, voxel_mm3, voxels_of

AIR_BELOW = 0.05
SULCUS_MM = 4
# In voxels. A header with absurdly small ones must not cost hours.
MOST_RADIUS = 8
# Between the largest brains (about 2 litres) and the smallest adult heads (about 3).
LARGEST_BARE_BRAIN_MM3 = 2.4e6
PLAUSIBLE_BRAIN_MM3 = (0.5e6, 3e6)


def brain_mask(head: sitk.Image) -> sitk.Image:
    """The brain and the fluid around it, in a scan with RAS axes and intensities in [0, 1]."""
    foreground = head > AIR_BELOW
    is_bare = _spanned_mm3(foreground) < LARGEST_BARE_BRAIN_MM3
    mask = _solid(foreground) if is_bare else _strip(head)
    mm3 = np.count_nonzero(voxels_of(mask)) * voxel_mm3(mask)
    smallest, largest = PLAUSIBLE_BRAIN_MM3
    if not smallest <= mm3 <= largest:
        raise InputError(
            f"No whole brain was found (the best guess measures {mm3 / 1000:.0f} cm3). "
            "Give a whole-head T1 with its true voxel size, or set the scan's space to aligned."
        )
    return mask


def _spanned_mm3(mask: sitk.Image) -> float:
    """The volume between each row's first and last voxel, so that dark bone and fluid count."""
    inside = voxels_of(mask) > 0
    lengths = len(inside) - inside.argmax(axis=0) - inside[::-1].argmax(axis=0)
    return float(lengths[inside.any(axis=0)].sum() * voxel_mm3(mask))


def _solid(mask: sitk.Image) -> sitk.Image:
    """The largest part, with the sulci and ventricles that a tight stripping has emptied."""
    largest_part = sitk.RelabelComponent(sitk.ConnectedComponent(mask)) == 1
    radius = [min(round(SULCUS_MM / mm), MOST_RADIUS) for mm in mask.GetSpacing()]
    return sitk.BinaryFillhole(sitk.BinaryMorphologicalClosing(largest_part, radius))


def _strip(head: sitk.Image) -> sitk.Image:
    """deepbet's `run`, without the copies that turn a scan to RAS and back."""
    deepbet = _deepbet()
    try:
        mask = deepbet.postprocess(deepbet.run_model(voxels_of(head).copy()) > 0.5)
    except (AssertionError, ValueError):  # deepbet's two ways of finding nothing
        return head < 0
    return image_like(head, mask.astype(np.uint8))


@cache
def _deepbet() -> Any:
    # PyTorch takes seconds to import, and a bare brain does not need it.
    from deepbet.bet import BrainExtraction

    return BrainExtraction(no_gpu=True)
