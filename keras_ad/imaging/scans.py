"""The one gate that every image file passes. Code behind it trusts its input."""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError
from nibabel.spatialimages import HeaderDataError, SpatialImage

from keras_ad.errors import InputError
from keras_ad.files import file_hash, fingerprint

MOST_VOXELS = 512**3
BRIGHTEST_PERCENTILE = 99.5

# OASIS-1's sagittal Analyze files store no orientation. Their axes point forward, up and left.
OASIS1_SAGITTAL_NAME = re.compile(r"OAS1_\d+_MR\d_mpr.*_anon(_sbj_111)?\.")
OASIS1_SAGITTAL_AXES = np.array([[0, 0, -1], [1, 0, 0], [0, 1, 0]])

SIGNS_OF_DAMAGE = (
    ImageFileError,
    HeaderDataError,
    MGHError,
    OSError,
    EOFError,
    zlib.error,
    ValueError,
    TypeError,
    KeyError,
)


def load_scan(path: Path) -> nib.Nifti1Image:
    """Read a NIfTI, MGZ or Analyze file as one finite float32 volume, or raise `InputError`."""
    _require_files(path)
    with _reading(path):
        image = nib.load(path, mmap=False)
    if not isinstance(image, SpatialImage):
        raise InputError(f"{path} is not a volume. Give a NIfTI, MGZ or Analyze file.")
    shape = _volume_shape(image, path)
    affine = _affine(image, path)
    with _reading(path):
        voxels = image.get_fdata(dtype=np.float32).reshape(shape)
    # SPM and others write NaN outside their mask.
    np.nan_to_num(voxels, copy=False, posinf=0, neginf=0)
    if voxels.min() == voxels.max():
        raise InputError(
            f"{path} is empty: every voxel is {voxels.max():g}. Convert or download the scan again."
        )
    return nib.Nifti1Image(voxels, affine)


def scan_hash(path: Path) -> str:
    """A hash of the scan's content, wherever it lies."""
    _require_files(path)
    with _reading(path):
        return fingerprint(*(file_hash(file) for file in _files(path)))


def unit_intensities(voxels: np.ndarray) -> np.ndarray:
    """Scale to [0, 1], so that neither a few bright voxels nor the amount of background matter."""
    darkest = voxels.min()
    foreground = voxels[voxels > darkest]
    if not foreground.size:
        return np.zeros(voxels.shape, np.float32)
    brightest = np.percentile(foreground, BRIGHTEST_PERCENTILE)
    return np.clip((voxels - darkest) / (brightest - darkest), 0, 1).astype(np.float32)


def _files(path: Path) -> list[Path]:
    pair = re.fullmatch(r"(.*)\.(?:hdr|img)(\.gz)?", path.name)
    if not pair:
        return [path]
    return [path.with_name(f"{pair[1]}.{part}{pair[2] or ''}") for part in ("hdr", "img")]


def _require_files(path: Path) -> None:
    for file in _files(path):
        if not file.is_file():
            raise InputError(f"{file} is missing. Restore the file, or correct its path.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Change its permissions.") from error
    except SIGNS_OF_DAMAGE as error:
        raise InputError(
            f"{path} is truncated, damaged, or not a NIfTI, MGZ or Analyze file. "
            "Convert or download the scan again."
        ) from error


def _volume_shape(image: SpatialImage, path: Path) -> tuple[int, ...]:
    """Judge by the header alone, before any memory is spent on the voxels."""
    shape = tuple(map(int, image.shape))
    size = "x".join(map(str, shape))
    if len(shape) < 3 or image.get_data_dtype().kind not in "uif":
        raise InputError(f"{path} ({size}) is not a grey-scale 3D volume. Give the T1 volume.")
    if math.prod(shape[3:]) != 1:
        raise InputError(f"{path} is a 4D series ({size}). Give one 3D T1 volume.")
    if not 0 < math.prod(shape) <= MOST_VOXELS:
        raise InputError(
            f"{path} claims {size} voxels, and the limit is 1 to {MOST_VOXELS:,} (512x512x512). "
            "Resample the scan, or download it again if its header is damaged."
        )
    return shape[:3]


def _affine(image: SpatialImage, path: Path) -> np.ndarray:
    affine = image.affine
    if isinstance(image, nib.Spm99AnalyzeImage) and OASIS1_SAGITTAL_NAME.match(path.name):
        axes = OASIS1_SAGITTAL_AXES * image.header.get_zooms()[:3]
        affine = nib.affines.from_matvec(axes, -axes @ image.shape[:3] / 2)
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(f"{path} has no usable voxel size or axes. Convert the scan again.")
    return affine
