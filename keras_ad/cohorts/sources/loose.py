"""Images that belong to no known cohort's layout: volumes, DICOM series, or 2D slices."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from keras_ad.cohorts.disk.images import (
    UNPACKED,
    files_shown,
    files_under,
    is_dicom,
    is_flat_nifti,
    is_picture,
    only_scans,
)
from keras_ad.cohorts.disk.listing import with_archives_unpacked
from keras_ad.cohorts.disk.matching import (
    NobodyNamedError,
    match_images,
    match_report,
    shared_folder,
    with_files,
    without_image,
)
from keras_ad.cohorts.duplicates import duplicate_problems
from keras_ad.cohorts.sources import dicom, slices
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.errors import InputError

Adder = Callable[[Sequence[str], Found], Found]

SNAPSHOT = re.compile(
    r"(?i)(?<![a-z])(?:q[ac]|(?:snapshot|screenshot|thumbnail|figure|preview|report|plot)s?)(?![a-z])"
)
HEADERS_SAMPLED = 4


def add_people(download: Download, found: Found) -> Found | None:
    """Where nobody is known yet, the images say who there is, and other tables can then join them.

    Slices count as their scans so far, since a table has a row for the scan.
    """
    if not found.rows.empty:
        return None
    if files := _by_kind(download.unclaimed()).get(slices.add):
        return Found.pooled([found, slices.scans_of(files)])
    return add(download, found)


def add(download: Download, found: Found) -> Found | None:
    """The images in the sources from which no reader took more than tables."""
    kinds = _by_kind(download.unclaimed())
    if without_image(found.rows).empty:
        kinds.pop(_add_volumes, None)
    unrecognised = download.unrecognised()
    for files in kinds.values():
        download.take(files)
    try:
        return _with_all(kinds, found)
    except NobodyNamedError as error:
        if download.unrecognised() != unrecognised:
            raise
        # A folder of tables may hold a stray picture or a template too.
        return replace(found, notes=(*found.notes, f"No image is used. {error}"))


def with_images(found: Found, images: str | Path | None, unpack_to: Path) -> Found:
    """The rows with the images of `--images`, or else with those that the readers left to match."""
    if images is None and not found.images:
        return found
    if without_image(found.rows).empty:
        raise InputError(
            "Every row already names its image, so the other scans would go unused. "
            "Leave them out, or empty the column image."
        )
    if images is None:
        found = _add_volumes(found.images, found)
    elif kinds := _by_kind(find_files(images, unpack_to)):
        found = _with_all(kinds, found)
    else:
        raise InputError(
            f"--images {images}: no scans there. Give a folder, an archive, or a pattern in "
            "quotes, with NIfTI, MGZ, Analyze or DICOM files, or slices as PNG or JPEG."
        )
    if problems := duplicate_problems(found.rows):
        raise InputError(*problems)
    return found


def find_files(path_or_glob: str | Path, unpack_to: Path) -> list[str]:
    pattern = Path(os.path.abspath(Path(path_or_glob).expanduser()))  # noqa: PTH100 (keeps links)
    # A path that exists is taken literally, whatever characters its name has.
    matches = [pattern] if pattern.exists() else glob.glob(str(pattern), recursive=True)  # noqa: PTH207
    files: list[str] = []
    names = defaultdict(list)
    for match in sorted(map(Path, matches)):
        is_ours = UNPACKED in str(match) and UNPACKED not in str(pattern)
        if match.name.startswith(".") or is_ours:
            continue
        if match.is_dir():
            files += files_under(match)
        else:
            names[str(match.parent)].append(match.name)
    files += [file for folder in names for file in files_shown(folder, names[folder])]
    if not files:
        return []
    base = pattern if pattern.is_dir() else Path(shared_folder(files))
    listing = with_archives_unpacked({base: list(dict.fromkeys(files))}, {base: base}, unpack_to)
    return listing.files[base]


def _by_kind(files: Sequence[str]) -> dict[Adder, Sequence[str]]:
    volumes, series = only_scans(files), list(filter(is_dicom, files))
    sample = volumes[:: len(volumes) // HEADERS_SAMPLED or 1]
    kinds: dict[Adder, Sequence[str]]
    if volumes and all(map(is_flat_nifti, sample)):
        kinds = {slices.add: volumes}
    elif volumes or series:
        # Pictures that lie among scans were made of them, to look at.
        kinds = {_add_volumes: volumes, dicom.add: series}
    else:
        kinds = {slices.add: _without_snapshots(list(filter(is_picture, files)))}
    return {add_kind: found for add_kind, found in kinds.items() if found}


def _without_snapshots(pictures: list[str]) -> list[str]:
    """The shared folder's own name counts, but not those above it."""
    above = len(str(Path(shared_folder(pictures)).parent)) if pictures else 0
    return [picture for picture in pictures if not SNAPSHOT.search(picture, above)]


def _with_all(kinds: dict[Adder, Sequence[str]], found: Found) -> Found:
    """Volumes go first. DICOM files beside them are their originals, unless a row still waits."""
    errors: list[str] = []
    for add_kind, files in kinds.items():
        if add_kind is dicom.add and _add_volumes in kinds and without_image(found.rows).empty:
            continue
        try:
            found = add_kind(files, found)
        except NobodyNamedError as error:
            errors += error.problems
    if errors and len(errors) == len(kinds):
        raise NobodyNamedError(*errors)
    return found


def _add_volumes(files: Sequence[str], found: Found) -> Found:
    waiting = without_image(found.rows)
    matched = match_images(waiting, files)
    unused = match_report(waiting, files, matched.to_list())
    return replace(found, rows=with_files(found.rows, matched), notes=(*found.notes, *unused))
