"""The gate for 2D slices: PNG, JPEG, or NIfTI with two axes."""

from pathlib import Path

import nibabel as nib
import numpy as np
from PIL import Image

from keras_ad.cohorts.disk.images import is_flat_nifti, is_picture
from keras_ad.errors import InputError
from keras_ad.imaging.scans import SIGNS_OF_DAMAGE


def is_slice(path: Path) -> bool:
    return is_picture(path) or is_flat_nifti(path)


def load_slice(path: Path) -> np.ndarray:
    """Finite float32 gray values, in rows from top to bottom, or raise `InputError`."""
    try:
        pixels = _picture(path) if is_picture(path) else _flat_nifti(path)
    except (*SIGNS_OF_DAMAGE, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path} is missing, truncated, or not a PNG, JPEG or 2D NIfTI file. Download it again."
        ) from error
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    if pixels.min() == pixels.max():
        raise InputError(f"{path} is blank: every pixel is {pixels.max():g}. Leave it out.")
    return pixels


def _picture(path: Path) -> np.ndarray:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("F"))


def _flat_nifti(path: Path) -> np.ndarray:
    """NIfTI's first axis runs across, and its second upwards."""
    image = nib.Nifti1Image.from_image(nib.load(path, mmap=False))
    width, height = (length for length in image.shape if length > 1)
    return np.rot90(image.get_fdata(dtype=np.float32).reshape(width, height))
