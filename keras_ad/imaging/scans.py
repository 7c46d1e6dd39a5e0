"""The one gate that every image file passes. Code behind it trusts its input."""

import math
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError, SpatialImage

from keras_ad.cohorts.disk.dicom_series import files_in
from keras_ad.cohorts.disk.images import is_dicom, is_picture
from keras_ad.errors import InputError
from keras_ad.files import file_hash, fingerprint, is_machine_fault
from keras_ad.imaging.dicom import as_nifti, is_series, series_files
from keras_ad.imaging.limits import require_held, require_voxels

BRIGHTEST_PERCENTILE = 99.5

# The axes of OASIS's sagittal scans point forward, up and left. OASIS-1's headers do not say so,
# and OASIS-2's cannot be relied on to.
OASIS1_SAGITTAL_NAME = re.compile(r"OAS1_\d+_MR\d_mpr.*_anon(_sbj_111)?\.")
OASIS2_NAME = re.compile(r"mpr-\d+\.nifti\.(hdr|img)")
OASIS2_SHAPE = (256, 256, 128)
OASIS_AXES = np.array([[0, 0, -1], [1, 0, 0], [0, 1, 0]])

SIGNS_OF_DAMAGE = (
    ImageFileError,
    HeaderDataError,
    MGHError,
    OSError,
    EOFError,
    zlib.error,
    struct.error,
    ValueError,
    TypeError,
    KeyError,
)


def load_scan(path: Path, *, needs_orientation: bool = False) -> nib.Nifti1Image:
    """Read a scan as one finite float32 volume, or raise `InputError`.

    Args:
        path: A NIfTI, MGZ or Analyze file; or a DICOM series, as its folder, an archive of it, or
            one of its files.
        needs_orientation: Refuse a NIfTI file that does not say which side is left. Set it
            for a scan that is to be registered.
    """
    _require_files(path)
    if is_picture(path):
        raise InputError(f"{path} is a 2D picture. Give a volume, or set its space to aligned.")
    if not is_series(path):
        return _load_volume(path, path, needs_orientation)
    with as_nifti(path) as file:
        return _load_volume(file, path, needs_orientation)


def scan_hash(path: Path) -> str:
    """A hash of the scan's content, wherever it lies."""
    _require_files(path)
    files = series_files(path) if is_series(path) else _files(path)
    with _reading(path):
        return fingerprint(*map(file_hash, [*files, *filter(Path.exists, _orientation_file(path))]))


def files_behind(scans: Iterable[Path]) -> list[Path]:
    """Every file whose change could change one of the scans, found without reading a header."""
    files, among_others = [], set()
    for path in dict.fromkeys(scans):
        if path.is_dir():
            files += [Path(parent, name) for parent, _, names in os.walk(path) for name in names]
        elif is_dicom(path):
            among_others.add(path.parent)
        files += [*_files(path), *_orientation_file(path)]
    files += [file for folder in among_others for file in filter(is_dicom, files_in(folder))]
    return sorted(files, key=str)


def unit_intensities(voxels: np.ndarray) -> np.ndarray:
    """Scale to [0, 1], so that neither a few bright voxels nor the amount of background matter."""
    darkest = voxels.min()
    foreground = voxels[voxels > darkest]
    if not foreground.size:
        return np.zeros(voxels.shape, np.float32)
    brightest = np.percentile(foreground, BRIGHTEST_PERCENTILE)
    return np.clip((voxels - darkest) / (brightest - darkest), 0, 1).astype(np.float32)


def _load_volume(file: Path, path: Path, needs_orientation: bool) -> nib.Nifti1Image:
    """`path` is the scan as the user knows it."""
    with _reading(path):
        _require_mgh_size(file, path)
        image = nib.load(file, mmap=False)
    if not isinstance(image, SpatialImage):
        raise InputError(f"{path} is not a volume. Give a NIfTI, MGZ or Analyze file.")
    shape = _volume_shape(image, path)
    affine = _affine(image, path, needs_orientation)
    with _reading(path):
        require_held(image)
        voxels = image.get_fdata(dtype=np.float32).reshape(shape)
    # SPM and others write NaN outside their mask.
    np.nan_to_num(voxels, copy=False, posinf=0, neginf=0)
    if voxels.min() == voxels.max():
        raise InputError(
            f"{path} is empty: every voxel is {voxels.max():g}. Convert or download the scan again."
        )
    return nib.Nifti1Image(voxels, affine)


def _files(path: Path) -> list[Path]:
    pair = re.fullmatch(r"(.*)\.(?:hdr|img)(\.gz)?", path.name)
    if not pair:
        return [path]
    return [path.with_name(f"{pair[1]}.{part}{pair[2] or ''}") for part in ("hdr", "img")]


def _orientation_file(path: Path) -> list[Path]:
    """SPM may have written one beside an Analyze pair."""
    header, *voxels = _files(path)
    return [header.with_name(re.sub(r"hdr(?=(\.gz)?$)", "mat", header.name))] if voxels else []


def _require_mgh_size(file: Path, path: Path) -> None:
    """nibabel would unpack all the voxels to reach the rest of the header."""
    if file.suffix.lower() in (".mgz", ".mgh"):
        with ImageOpener(str(file)) as opened:
            _, *shape, frames = struct.unpack(">5i", opened.read(20))
        require_voxels(path, shape + [frames] * (frames != 1))


def _require_files(path: Path) -> None:
    for file in _files(path):
        if not file.exists():
            raise InputError(f"{file} is missing. Restore the file, or correct its path.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Change its permissions.") from error
    except SIGNS_OF_DAMAGE as error:
        if is_machine_fault(error):
            raise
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
    require_voxels(path, shape)
    return shape[:3]


def _affine(image: SpatialImage, path: Path, needs_orientation: bool) -> np.ndarray:
    affine = image.affine
    if _has_oasis_axes(image, path):
        axes = OASIS_AXES * image.header.get_zooms()[:3]
        affine = nib.affines.from_matvec(axes, -axes @ image.shape[:3] / 2)
    elif needs_orientation and _is_unoriented_nifti(image):
        raise InputError(
            f"{path} stores no orientation (qform_code and sform_code are 0), so left and right "
            "cannot be told. Use another scan of the visit, or set its sform if you know its axes."
        )
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(f"{path} has no usable voxel size or axes. Convert the scan again.")
    return affine


def _has_oasis_axes(image: SpatialImage, path: Path) -> bool:
    unoriented = isinstance(image, nib.Spm99AnalyzeImage) or _is_unoriented_nifti(image)
    if OASIS2_NAME.fullmatch(path.name):
        return unoriented or image.shape[:3] == OASIS2_SHAPE
    return unoriented and bool(OASIS1_SAGITTAL_NAME.match(path.name))


def _is_unoriented_nifti(image: SpatialImage) -> bool:
    header = image.header
    return (
        isinstance(header, nib.Nifti1Header) and header["qform_code"] == header["sform_code"] == 0
    )
