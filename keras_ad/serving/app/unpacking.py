"""From the files that came to the one scan among them, within the limits."""

import bz2
import gzip
import lzma
import os
import tarfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from keras_ad.cohorts.disk import archives
from keras_ad.cohorts.disk.images import is_dicom, is_picture, only_scans
from keras_ad.errors import InputError
from keras_ad.serving.app.folder import CaseFolder
from keras_ad.serving.app.limits import Limits

MOST_BYTES_IN_A_NAME = 200
MOST_FOLDER_LEVELS = 20
MOST_SCANS_NAMED = 5
BYTES_IN_A_PIXEL = 4
ZIP_ENTRY = b"PK\x01\x02"
# By their first bytes, since a name need not tell the truth.
COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def find_scan(folder: CaseFolder, limits: Limits, *, takes_pictures: bool) -> Path | None:
    """A file, or the upload's folder if that holds DICOM. None if no file came."""
    sent = sorted(folder.upload.iterdir())
    if not sent:
        return None
    if any(map(archives.is_archive, sent)):
        if len(sent) > 1:
            raise InputError("An archive must come alone. Send one scan at a time.")
        _unpack(sent[0].rename(folder.path / sent[0].name), folder, limits)
    files = sorted(file for file in folder.upload.rglob("[!.]*") if file.is_file())
    files = [file for file in files if takes_pictures or not is_picture(file)]
    _check_unpacked_size(files, limits)

    scans = [*map(Path, only_scans(map(str, files))), *filter(is_picture, files)]
    if len(scans) > 1:
        names = ", ".join(scan.name for scan in scans[:MOST_SCANS_NAMED])
        raise InputError(f"The upload holds {len(scans)} scans, such as {names}. Send one.")
    if scans:
        return scans[0]
    if takes_pictures:
        raise InputError("The upload holds no picture. This model takes a PNG, JPEG or 2D NIfTI.")
    if not any(map(is_dicom, files)):
        raise InputError(
            "The upload holds no scan. This model takes a volume: NIfTI, MGZ, an Analyze pair, or "
            "DICOM files, by themselves or in a zip or tar archive."
        )
    return folder.upload


def checked_name(name: str) -> str:
    """Of a file, or with slashes of one inside an archive."""
    parts = name.split("/")
    if (
        not name.isprintable()
        or len(parts) > MOST_FOLDER_LEVELS
        or any(part in ("", os.curdir, os.pardir) for part in parts)
        or any(len(part.encode()) > MOST_BYTES_IN_A_NAME for part in parts)
    ):
        raise InputError(f"The name {name[:60]!r} is too long or too odd. Rename the file.")
    return name


def _unpack(archive: Path, folder: CaseFolder, limits: Limits) -> None:
    with _reading(archive):
        sizes = (_zip_sizes if archives.is_zip(archive) else _tar_sizes)(archive, limits)
        total = 0
        for count, size in enumerate(sizes, start=1):
            limits.check_files(count)
            limits.check_unpacked(total := total + size)
        for _ in archives.extract(archive, folder.upload, lambda name: bool(checked_name(name))):
            pass
    archive.unlink()


def _zip_sizes(archive: Path, limits: Limits) -> Iterator[int]:
    """`zipfile` never gives more of a file than its entry says."""
    # Opening it would put all of a million entries into memory.
    limits.check_files(sum(chunk.count(ZIP_ENTRY) for chunk in _chunks(archive, open)))
    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            # The other methods are undone in memory, with no bound.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{archive.name} is not an ordinary zip file. Pack it again.")
            yield entry.file_size


def _tar_sizes(archive: Path, limits: Limits) -> Iterator[int]:
    """The archive is first replaced by a plain one, since even its headers can be huge."""
    if opener := _compression(archive):
        plain = archive.with_name(".plain")
        with plain.open("wb") as file:
            for chunk in _chunks(archive, opener):
                limits.check_unpacked(file.tell() + len(chunk))
                file.write(chunk)
        plain.replace(archive)
    with tarfile.open(archive, "r:") as opened:
        yield from (max(member.size, 0) for member in opened)


def _check_unpacked_size(files: list[Path], limits: Limits) -> None:
    total = 0
    for file in files:
        with _reading(file):
            for size in _sizes_within(file):
                limits.check_unpacked(total := total + size)


def _sizes_within(file: Path) -> Iterator[int]:
    if opener := _compression(file):
        yield from map(len, _chunks(file, opener))
    elif is_picture(file):
        with warnings.catch_warnings(action="ignore"), Image.open(file) as picture:
            yield picture.width * picture.height * BYTES_IN_A_PIXEL
    else:
        yield file.stat().st_size


def _compression(file: Path) -> Callable[..., Any] | None:
    start = next(_chunks(file, open), b"")
    return next((opener for sign, opener in COMPRESSIONS.items() if start.startswith(sign)), None)


def _chunks(file: Path, opener: Callable[..., Any]) -> Iterator[bytes]:
    with opener(file, "rb") as opened:
        yield from iter(partial(opened.read, archives.CHUNK_BYTES), b"")


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    signs = (OSError, ValueError, NotImplementedError, Image.DecompressionBombError)
    try:
        yield
    except (*archives.SIGNS_OF_DAMAGE, *signs) as error:
        # Damage has no error number, and a full disk has one.
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        raise InputError(
            f"{file.name} is truncated, damaged, or not what its name says. Copy it again."
        ) from error
