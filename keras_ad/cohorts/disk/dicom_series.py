"""Which DICOM files make up a series, and what their headers say. No voxel is read."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pydicom
from pydicom.tag import Tag

from keras_ad.cohorts.disk.images import is_dicom

Header = dict[str, str]

FIELDS = (
    *("SeriesInstanceUID", "StudyInstanceUID", "SeriesNumber", "StudyDate", "Rows"),
    *("PatientID", "PatientName", "PatientBirthDate", "PatientAge", "PatientSex"),
    *("Modality", "SeriesDescription", "ProtocolName", "ImageType", "MRAcquisitionType"),
    *("EchoTime", "ContrastBolusAgent", "MagneticFieldStrength", "Manufacturer"),
)
_TAGS = {name: Tag(name) for name in FIELDS}
FILES_SAMPLED = 4
HEADER_BYTES = 2**14


def read_header(file: Path) -> Header | None:
    """`FIELDS` as text, empty where absent. None for anything but a DICOM image."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Anonymisers break the standard freely.
            tags = list(_TAGS.values())
            found = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags, force=True)
            values = {name: found[tag].value for name, tag in _TAGS.items() if tag in found}
    except Exception:  # pydicom has no one error for a damaged file.
        return None
    header = {name: str(values.get(name) or "").strip() for name in FIELDS}
    return header if header["Rows"] else None


def by_series(files: Iterable[Path]) -> list[dict[Path, Header]]:
    """The images among the files, grouped by series. Every header is read."""
    series: dict[tuple[str, str], dict[Path, Header]] = defaultdict(dict)
    for file in filter(is_dicom, files):
        if header := read_header(file):
            series[header["SeriesInstanceUID"], header["SeriesNumber"]][file] = header
    return list(series.values())


def series_in(folder: Path) -> dict[Path, Header]:
    """A header for each series, under the folder or, if several share it, under one file of each.

    Where a sample of the files carries the first one's series ID, only that header is read.
    """
    files = files_in(folder)
    first = next(filter(is_dicom, files), None)
    header = read_header(first) if first else None
    sample = [*files[:: len(files) // FILES_SAMPLED or 1], *files[-1:]]
    if header and all(_carries(file, header["SeriesInstanceUID"]) for file in sample):
        return {folder: header}
    series = dict(next(iter(images.items())) for images in by_series(files))
    return {folder if len(series) == 1 else file: header for file, header in series.items()}


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"), key=str)


def _carries(file: Path, uid: str) -> bool:
    if not is_dicom(file):
        return True
    try:
        with file.open("rb") as opened:
            return bool(uid) and uid.encode() in opened.read(HEADER_BYTES)
    except OSError:
        return False
