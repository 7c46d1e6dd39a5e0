"""Reading one zip or tar archive. Only plain files come out, and only inside the folder given."""

import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from keras_ad.errors import InputError
from keras_ad.files import atomic

ARCHIVE_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
CHUNK_BYTES = 2**20
SIGNS_OF_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)


class Content(NamedTuple):
    size: int
    checksum: int


def is_archive(path: str | Path) -> bool:
    return str(path).lower().endswith(ARCHIVE_ENDINGS)


def archive_stem(archive: Path) -> str:
    ending = next(filter(archive.name.lower().endswith, ARCHIVE_ENDINGS))
    return archive.name[: -len(ending)]


def is_zip(archive: Path) -> bool:
    return archive.suffix.lower() == ".zip"


def contents(archive: Path) -> dict[str, Content]:
    """Each file, by its path inside. A tar archive has no index, and is read to its end."""
    with _reading(archive):
        if not is_zip(archive):
            return {name: _content(stream) for name, stream in _tar_streams(archive)}
        with zipfile.ZipFile(archive) as opened:
            return {name: Content(info.file_size, info.CRC) for name, info in _zip_files(opened)}


def extract(archive: Path, folder: Path, wanted: Callable[[str], bool]) -> Iterator[str]:
    """Write the wanted files, each whole or not at all, and yield their names as they are done."""
    with _reading(archive):
        for name, stream in _zip_streams(archive) if is_zip(archive) else _tar_streams(archive):
            if wanted(name):
                with atomic(folder / name) as draft, draft.open("wb") as file:
                    shutil.copyfileobj(stream, file, CHUNK_BYTES)
                yield name


def _zip_files(opened: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    for info in opened.infolist():
        if name := _name_inside(info.filename.replace("\\", "/")):
            yield name, info


def _zip_streams(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(archive) as opened:
        for name, info in _zip_files(opened):
            with opened.open(info) as stream:
                yield name, stream


def _tar_streams(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(archive) as opened:
        for member in filter(tarfile.TarInfo.isfile, opened):
            if (name := _name_inside(member.name)) and (stream := opened.extractfile(member)):
                yield name, stream
        # `tarfile` takes a cut or damaged header for the end. The true end is padded with zeros.
        if set(opened.fileobj.read(CHUNK_BYTES)) != {0}:
            raise EOFError


def _name_inside(name: str) -> str | None:
    """None for a folder, and for hidden files such as macOS's ._ copies."""
    # Links are never written, so the filter's verdict holds for any folder.
    safe = tarfile.data_filter(tarfile.TarInfo(name), "/inside").name
    if os.pardir in safe.split("/"):
        raise tarfile.OutsideDestinationError(tarfile.TarInfo(name), name)
    safe = os.path.normpath(safe)
    return None if name.endswith("/") or "/." in f"/{safe}" else safe


def _content(stream: IO[bytes]) -> Content:
    size = checksum = 0
    while chunk := stream.read(CHUNK_BYTES):
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return Content(size, checksum)


@contextmanager
def _reading(archive: Path) -> Iterator[None]:
    damaged = f"{archive} is truncated, damaged, or not an archive. Download it again."
    try:
        yield
    except tarfile.FilterError as error:
        raise InputError(
            f"{archive}: its file {error.tarinfo.name} has a path that may lead out of the "
            "archive. Unpack it yourself if you trust it, and give the folder."
        ) from error
    except SIGNS_OF_DAMAGE as error:
        raise InputError(damaged) from error
    except RuntimeError as error:
        raise InputError(
            f"{archive} needs a password, or is compressed in a way that Python cannot read. "
            "Unpack it yourself, and give the folder."
        ) from error
    except OSError as error:
        # gzip and bzip2 report damage as an OSError without a number.
        failed = (
            f"{archive} cannot be unpacked: {error.strerror} ({error.filename or 'on writing'}). "
            "Check permissions and free space, and run again."
        )
        raise InputError(failed if error.errno else damaged) from error
