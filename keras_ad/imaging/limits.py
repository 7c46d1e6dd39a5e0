"""How large an image may claim to be. Its header is judged before any memory is spent."""

import math
from collections.abc import Sequence
from pathlib import Path

from nibabel.spatialimages import SpatialImage

from keras_ad.errors import InputError

MOST_VOXELS = 512**3
MOST_PIXELS_A_SIDE = 4096
MOST_UNPACKED_GIB = 2
# Deflate cannot pack more bytes into one.
MOST_GZIP_RATIO = 1032


def require_voxels(path: Path, shape: Sequence[int]) -> None:
    if not 0 < math.prod(shape) <= MOST_VOXELS or min(shape) < 0:
        raise InputError(
            f"{path} claims {'x'.join(map(str, shape))} voxels, and the limit is 1 to "
            f"{MOST_VOXELS:,} (512x512x512). Resample the scan, or download it again if its header "
            "is damaged."
        )


def require_pixels(path: Path, shape: Sequence[int]) -> None:
    if max(shape) > MOST_PIXELS_A_SIDE:
        raise too_many_pixels(path, "x".join(map(str, shape)))


def too_many_pixels(path: Path, claim: str) -> InputError:
    return InputError(
        f"{path} claims {claim} pixels, and the limit is {MOST_PIXELS_A_SIDE} a side. Shrink the "
        "picture, or download it again if its header is damaged."
    )


def require_unpacked(path: Path, size: int) -> None:
    if size > MOST_UNPACKED_GIB * 2**30:
        raise InputError(
            f"{path} unpacks to {size / 2**30:.1f} GiB, and the limit for one series is "
            f"{MOST_UNPACKED_GIB}. Give only the T1 series, or give it to `keras-ad manifest`."
        )


def require_held(image: SpatialImage) -> None:
    """Raise `EOFError` if the file is too small for its voxels. nibabel would allocate them."""
    file = Path(image.file_map["image"].filename or "")
    claimed = math.prod(map(int, image.shape)) * image.get_data_dtype().itemsize
    ratios = dict.fromkeys([".gz", ".mgz"], MOST_GZIP_RATIO)
    ratios |= dict.fromkeys([".nii", ".img", ".mgh"], 1)
    if claimed > file.stat().st_size * ratios.get(file.suffix.lower(), math.inf):
        raise EOFError
