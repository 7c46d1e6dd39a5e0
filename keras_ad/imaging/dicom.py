"""One DICOM series to one NIfTI file, through dcm2niix."""

import errno
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dcm2niix
import pydicom

from keras_ad.cohorts.disk.archives import contents, extract, is_archive
from keras_ad.cohorts.disk.dicom_series import Header, by_series, files_in
from keras_ad.cohorts.disk.images import is_dicom
from keras_ad.errors import InputError
from keras_ad.imaging.limits import require_unpacked, require_voxels

MOST_SECONDS = 600
LEAST_FREE_BYTES = 2**20
# Ignore the user's defaults file, write no sidecar and no gzip, and leave the axes as they are.
OPTIONS = ("-g", "i", "-b", "n", "-z", "n", "-x", "i", "-f", "scan")
UNEVEN_SLICES = re.compile("Interslice distance varies|Missing images|Unequal slice|not divisible")


def is_series(path: Path) -> bool:
    return path.is_dir() or is_archive(path) or is_dicom(path)


def series_files(path: Path) -> list[Path]:
    """The files whose content makes the scan. Only for one file of a series are headers read."""
    if is_archive(path):
        return [path]
    if path.is_dir():
        return _dicom_files(path)
    series = [images for images in by_series(files_in(path.parent)) if path in images]
    return list(_the_one(series, path))


@contextmanager
def as_nifti(path: Path) -> Iterator[Path]:
    """A temporary file, from a folder or archive that holds one series, or one file of a series."""
    with TemporaryDirectory(prefix="keras-ad-") as name:
        unpacked, links, out = (Path(name, part) for part in ("unpacked", "links", "out"))
        if is_archive(path):
            require_unpacked(path, sum(content.size for content in contents(path).values()))
            files = [unpacked / name for name in extract(path, unpacked, lambda _: True)]
        else:
            files = series_files(path)
        links.mkdir()
        out.mkdir()
        series = _the_one(by_series(files), path)
        _require_size(series, path)
        # dcm2niix converts whole folders, so it gets one that holds nothing else.
        for number, file in enumerate(series):
            (links / f"{number}.dcm").symlink_to(file.absolute())
        yield _converted(links, out, path)


def _dicom_files(folder: Path) -> list[Path]:
    """Those in the folder or, if it has none, those below it."""
    return list(filter(is_dicom, files_in(folder))) or [
        file
        for parent, _, _ in os.walk(folder)
        for file in filter(is_dicom, files_in(Path(parent)))
    ]


def _the_one(series: list[dict[Path, Header]], path: Path) -> dict[Path, Header]:
    if not series:
        raise InputError(
            f"{path} holds no DICOM image: it is damaged, or not DICOM. Give one DICOM series, "
            "or a NIfTI, MGZ or Analyze file."
        )
    if len(series) > 1:
        headers = (next(iter(images.values())) for images in series)
        names = (f"{one['SeriesNumber']} {one['SeriesDescription']}".strip() for one in headers)
        raise InputError(
            f"{path} holds {len(series)} DICOM series ({', '.join(names)}). Name one file of the "
            "T1 series, or give the folder to `keras-ad manifest`, which chooses one."
        )
    return series[0]


def _require_size(files: Iterable[Path], path: Path) -> None:
    rows, columns, frames = zip(*map(_claimed_shape, files), strict=True)
    require_voxels(path, [max(rows), max(columns), sum(frames)])


def _claimed_shape(file: Path) -> list[int]:
    """What cannot be read is left for dcm2niix to refuse."""
    names, shape = ["Rows", "Columns", "NumberOfFrames"], [1, 1, 1]
    with warnings.catch_warnings(action="ignore"), suppress(ValueError, TypeError):
        header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=[*names], force=True)
        for axis, name in enumerate(names):
            shape[axis] = int(header.get(name) or 1)
    return shape


def _converted(folder: Path, out: Path, path: Path) -> Path:
    run = subprocess.run(
        [dcm2niix.bin, *OPTIONS, "-o", out, folder],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=MOST_SECONDS,
    )
    if shutil.disk_usage(out).free < LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(out))
    volumes = list(out.glob("*.nii"))
    # dcm2niix only warns, and fills the gap by interpolation.
    if UNEVEN_SLICES.search(run.stdout):
        raise InputError(
            f"{path} has missing slices, or uneven gaps between them. Download the whole series "
            "again."
        )
    if run.returncode or not volumes:
        said = re.findall(r"(?m)^(?:Error|Warning): (.*)", run.stdout) or ["no reason given"]
        raise InputError(
            f"{path} cannot be converted (dcm2niix: {said[-1].strip()}). Download the series "
            "again, or convert it yourself."
        )
    if len(volumes) > 1:
        raise InputError(
            f"{path} holds {len(volumes)} volumes, such as several echoes. Convert it with "
            "dcm2niix, and give the T1 file."
        )
    return volumes[0]
