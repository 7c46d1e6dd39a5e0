"""Finding scans on disk by their names. None is opened."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from keras_ad.errors import InputError

SCAN_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh", ".hdr", ".img")


def find_scans(folder_or_glob: str | Path) -> list[Path]:
    pattern = Path(folder_or_glob).expanduser().absolute()
    # A folder that exists is taken literally, whatever characters its name has.
    matches = [pattern] if pattern.exists() else glob.glob(str(pattern), recursive=True)  # noqa: PTH207
    scans = _only_scans(
        file
        for match in map(Path, matches)
        for file in (_files_under(match) if match.is_dir() else [match])
    )
    if not scans:
        raise InputError(
            f"--images {folder_or_glob}: no scans there. Give a folder, or a pattern in quotes, "
            f"with files that end in {', '.join(SCAN_ENDINGS)}."
        )
    return scans


def scans_under(folder: Path) -> list[Path]:
    return _only_scans(_files_under(folder))


def _files_under(folder: Path) -> Iterator[Path]:
    """Through linked folders too, but through none of them twice."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in files)


def _only_scans(files: Iterable[Path]) -> list[Path]:
    """Without hidden files, such as macOS's ._ copies. An Analyze pair counts as its header."""
    scans = {
        os.path.normpath(file)
        for file in files
        if file.name.lower().endswith(SCAN_ENDINGS) and not file.name.startswith(".")
    }
    second_halves = {scan.removesuffix(".hdr") + ".img" for scan in scans if scan.endswith(".hdr")}
    return [Path(scan) for scan in sorted(scans - second_halves)]
