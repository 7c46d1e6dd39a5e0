"""Finding scans on disk by their names. None is opened."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from keras_ad.errors import InputError

SCAN_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh", ".hdr", ".img")
# Marks a folder that `preprocess` wrote.
PREPROCESS_RECORD = "preprocess.json"


def find_scans(folder_or_glob: str | Path) -> list[str]:
    pattern = Path(folder_or_glob).expanduser().absolute()
    # A folder that exists is taken literally, whatever characters its name has.
    matches = [pattern] if pattern.exists() else glob.glob(str(pattern), recursive=True)  # noqa: PTH207
    scans = only_scans(
        file
        for match in map(Path, matches)
        if not match.name.startswith(".")
        for file in (files_under(match) if match.is_dir() else [str(match)])
    )
    if not scans:
        raise InputError(
            f"--images {folder_or_glob}: no scans there. Give a folder, or a pattern in quotes, "
            f"with files that end in {', '.join(SCAN_ENDINGS)}."
        )
    return scans


def files_under(folder: Path) -> Iterator[str]:
    """Through linked folders too, but through none of them twice.

    Without hidden files, such as macOS's ._ copies, and without our own results. The first `.dcm`
    file of a folder stands for all.
    """
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        status = os.stat(parent)  # noqa: PTH116
        if (status.st_dev, status.st_ino) in seen or PREPROCESS_RECORD in files:
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = sorted(name for name in files if not name.startswith("."))
        slices = [name for name in names if name.lower().endswith(".dcm")]
        others = [name for name in names if not name.lower().endswith(".dcm")]
        yield from (f"{parent}{os.sep}{name}" for name in slices[:1] + others)


def only_scans(files: Iterable[str]) -> list[str]:
    """An Analyze pair counts as its header."""
    scans = {os.path.normpath(file) for file in files if file.lower().endswith(SCAN_ENDINGS)}
    second_halves = {scan.removesuffix(".hdr") + ".img" for scan in scans if scan.endswith(".hdr")}
    return sorted(scans - second_halves)
