"""The gate for 2D slices: PNG, JPEG, or NIfTI with two axes."""

import warnings
from pathlib import Path
from typing import cast

import nibabel as nib
import numpy as np
from nibabel.spatialimages import SpatialImage
from PIL import Image

from keras_ad.cohorts.disk.images import is_flat_nifti, is_picture
from keras_ad.errors import InputError
from keras_ad.files import is_machine_fault
from keras_ad.imaging.limits import require_held, require_pixels, too_many_pixels
from keras_ad.imaging.scans import SIGNS_OF_DAMAGE


def is_slice(path: Path) -> bool:
    return is_picture(path) or is_flat_nifti(path)


def load_slice(path: Path) -> np.ndarray:
    """Finite float32 gray values, in rows from top to bottom, or raise `InputError`."""
    try:
        pixels = _picture(path) if is_picture(path) else _flat_nifti(path)
    except InputError:
        raise
    except (*SIGNS_OF_DAMAGE, SyntaxError) as error:
        if is_machine_fault(error):
            raise
        raise InputError(
            f"{path} is missing, truncated, or not a PNG, JPEG or 2D NIfTI file. Download it again."
        ) from error
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    if pixels.min() == pixels.max():
        raise InputError(f"{path} is blank: every pixel is {pixels.max():g}. Leave it out.")
    return pixels


def _picture(path: Path) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(path)
    except Image.DecompressionBombError as error:
        raise too_many_pixels(path, "too many") from error
    with picture:
        require_pixels(path, picture.size)
        return np.asarray(picture.convert("F"))


def _flat_nifti(path: Path) -> np.ndarray:
    """NIfTI's first axis runs across, and its second upwards."""
    image = cast(SpatialImage, nib.load(path, mmap=False))
    width, height = (length for length in image.shape if length > 1)
    require_pixels(path, (width, height))
    require_held(image)
    return np.rot90(image.get_fdata(dtype=np.float32).reshape(width, height))
