"""The files that sources stand for, with those of each archive in the archive's place."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_ad.cohorts.disk.archives import is_archive
from keras_ad.cohorts.disk.images import files_shown, files_under
from keras_ad.cohorts.disk.unpacking import Unpacked, unpack

# A zip of tar.gz files is common, and anything deeper is not.
ARCHIVE_DEPTH = 2
# A BIDS folder keeps large archives here that no reader wants.
LEFT_PACKED = frozenset({"sourcedata", "derivatives"})


@dataclass(frozen=True)
class Listing:
    files: dict[Path, list[str]]
    """By source."""
    unpacked: list[Unpacked]


def list_files(sources: Sequence[Path], unpack_to: Path) -> Listing:
    files = {path: list(files_under(path)) if path.is_dir() else [str(path)] for path in sources}
    return with_archives_unpacked(files, {path: _base(path) for path in sources}, unpack_to)


def with_archives_unpacked(
    files: dict[Path, list[str]], bases: Mapping[Path, Path], unpack_to: Path
) -> Listing:
    """`bases` has for each source the folder that its files were found under."""
    unpacked: list[Unpacked] = []
    for _ in range(ARCHIVE_DEPTH):
        archives = {}
        for source, listed in files.items():
            for archive in map(Path, filter(is_archive, listed)):
                roots = (unpack_to, bases[source], archive.parent)
                base = next(filter(archive.is_relative_to, roots))
                if LEFT_PACKED.isdisjoint(archive.relative_to(base).parts):
                    archives[archive] = base
        if not archives:
            break
        parts = unpack(archives, unpack_to)
        files, unpacked = _replaced(files, parts), unpacked + parts
    return Listing(files, unpacked)


def _base(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def _replaced(files: dict[Path, list[str]], parts: Sequence[Unpacked]) -> dict[Path, list[str]]:
    # Archives are listed together, since a DICOM series may go on from one to the next.
    names: dict[str, set[str]] = defaultdict(set)
    folders: dict[str, set[str]] = {str(part.archive): set() for part in parts}
    for part in parts:
        for folder, name in map(os.path.split, part.files):
            names[folder].add(name)
            folders[str(part.archive)].add(folder)
    shown = {folder: files_shown(folder, names[folder]) for folder in names}
    doubles = {file for part in parts for file in part.doubles}.difference(map(str, files))

    def replaced(listed: list[str]) -> list[str]:
        new = sorted({folder for file in listed for folder in folders.get(file, ())})
        kept = [file for file in listed if file not in folders and file not in doubles]
        return list(dict.fromkeys(kept + [file for folder in new for file in shown[folder]]))

    return {source: replaced(listed) for source, listed in files.items()}
