"""Finding scans on disk. A name says what a file is, or else its first bytes do."""

import gzip
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

SCAN_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh", ".hdr", ".img")
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg")
DICOM_ENDINGS = (".dcm", ".dicom", ".ima")
# Marks a folder that `preprocess` wrote.
PREPROCESS_RECORD = "preprocess.json"
# Ends the name of a folder that we unpacked into, and is the name of the record that marks it.
UNPACKED = ".unpacked"

# As IM0001 or MR.1.3.12.2. DICOMDIR is the index of a disc.
_WITHOUT_ENDING = re.compile(r"(?!DICOMDIR$)(?:[^.]*|.*\.\d[^.]*)")
# Enough to get past a README or a VERSION that lies among the slices.
MOST_FILES_TRIED = 5


def files_under(folder: Path) -> Iterator[str]:
    """Through linked folders too, but through none of them twice.

    Without hidden files, such as macOS's ._ copies, and without our own results.
    """
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        status = os.stat(parent)  # noqa: PTH116
        is_ours = PREPROCESS_RECORD in files or (UNPACKED in files and parent != str(folder))
        if (status.st_dev, status.st_ino) in seen or is_ours:
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from files_shown(parent, (name for name in files if not name.startswith(".")))


def files_shown(folder: str, names: Iterable[str]) -> list[str]:
    """The paths of one folder's files, in order. The first DICOM file stands for all."""
    slices: list[str] = []
    unclear: list[str] = []
    others: list[str] = []
    for name in sorted(names):
        file = f"{folder}{os.sep}{name}"
        if name.lower().endswith(DICOM_ENDINGS):
            slices.append(file)
        else:
            (unclear if _WITHOUT_ENDING.fullmatch(name) else others).append(file)
    first = slices[0] if slices else next(filter(is_dicom, unclear[:MOST_FILES_TRIED]), None)
    return [first, *others] if first else sorted(unclear + others)


def only_scans(files: Iterable[str]) -> list[str]:
    """An Analyze pair counts as its header."""
    scans = {os.path.normpath(file) for file in files if file.lower().endswith(SCAN_ENDINGS)}
    second_halves = {scan.removesuffix(".hdr") + ".img" for scan in scans if scan.endswith(".hdr")}
    return sorted(scans - second_halves)


def is_picture(file: str | Path) -> bool:
    return str(file).lower().endswith(PICTURE_ENDINGS)


def is_dicom(file: str | Path) -> bool:
    name = os.path.basename(file)  # noqa: PTH119
    if name.lower().endswith(DICOM_ENDINGS):
        return True
    return bool(_WITHOUT_ENDING.fullmatch(name)) and first_bytes(file, 132).endswith(b"DICM")


def is_flat_nifti(file: str | Path) -> bool:
    """Whether its header gives it only two axes that are longer than one voxel."""
    header = first_bytes(file, 348)
    if not header.endswith((b"n+1\0", b"ni1\0")):
        return False
    order = "<" if header.startswith(struct.pack("<i", 348)) else ">"
    axes, *lengths = struct.unpack_from(f"{order}8h", header, offset=40)
    return sum(length > 1 for length in lengths[:axes]) == 2


def first_bytes(file: str | Path, size: int) -> bytes:
    try:
        with (gzip.open if str(file).endswith(".gz") else open)(file, "rb") as opened:
            return opened.read(size)
    except (OSError, EOFError, zlib.error):
        return b""
