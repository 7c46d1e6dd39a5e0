"""Unpacking the archives of a download once, merged, into one folder of ours."""

import json
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from keras_ad.cohorts.disk.archives import Content, archive_stem, contents, extract, is_zip
from keras_ad.cohorts.disk.images import UNPACKED
from keras_ad.cohorts.disk.matching import listed
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.tables.table import is_table
from keras_ad.errors import InputError
from keras_ad.files import fingerprint, make_folder, read_json, write_json
from keras_ad.progress import Progress, say

LISTINGS = ".listings"
SPARE_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Unpacked:
    archive: Path
    folder: Path
    members: Mapping[str, Content]
    doubles: tuple[str, ...] = ()
    """Members that also lie beside the archive, where the user has unpacked a part of it."""

    @cached_property
    def files(self) -> dict[str, Content]:
        return {f"{self.folder}{os.sep}{name}": content for name, content in self.members.items()}

    def top_folders(self) -> list[Path]:
        if _has_loose_files(self.members):
            return [self.folder]
        return sorted(self.folder / top for top in {name.split("/")[0] for name in self.members})


def unpack(archives: Mapping[Path, Path], folder: Path) -> list[Unpacked]:
    """Where each archive's files are now. `archives` maps each to the folder it was found under."""
    members = _contents_of(list(archives), folder)
    # Folders between the source and an archive are kept, since they may name the person.
    merged = [
        Unpacked(archive, folder / archive.parent.relative_to(base), members[archive])
        for archive, base in archives.items()
    ]
    clashing = _clashing(merged)
    own_folders = _own_folders({archive: archives[archive] for archive in clashing}, folder)
    theirs, ours = [], []
    for part in merged:
        copy, present = _users_copy(part, may_be_loose=part.archive not in clashing)
        if len(present) == len(part.members) and all(map(_is_whole, present, present.values())):
            theirs.append(replace(part, folder=copy))
            continue
        # Loose files have only the archive's name to say whose they are.
        named = part.folder / archive_stem(part.archive) if _has_loose_files(part.members) else None
        target = own_folders.get(part.archive) or named or part.folder
        ours.append(replace(part, folder=target, doubles=tuple(present)))
    if theirs:
        say(f"{_named(theirs)}: unpacked already, in {theirs[0].folder}. That copy is used.")
    if partly := [part for part in ours if part.doubles]:
        say(
            f"{_named(partly)}: only partly unpacked, as {partly[0].doubles[0]}, which is not used."
        )
    _write(ours, folder)
    return theirs + ours


def _named(parts: Sequence[Unpacked]) -> str:
    return listed([part.archive.name for part in parts])


def _contents_of(archives: Sequence[Path], folder: Path) -> dict[Path, dict[str, Content]]:
    members = {}
    problems = Problems()
    if unread := [a for a in archives if not is_zip(a) and not _listing(a, folder).exists()]:
        say(f"Checking {listed([archive.name for archive in unread])}.")
    for archive in archives:
        with problems.caught():
            members[archive] = contents(archive) if is_zip(archive) else _kept(archive, folder)
    problems.raise_any()
    return members


def _kept(archive: Path, folder: Path) -> dict[str, Content]:
    """Listing a tar archive takes as long as unpacking it, so it is done once."""
    listing = _listing(archive, folder)
    if not listing.exists():
        members = contents(archive)
        make_folder(folder)
        write_json(listing, members)
    return {name: Content(*content) for name, content in read_json(listing).items()}


def _listing(archive: Path, folder: Path) -> Path:
    status = archive.stat()
    return folder / LISTINGS / f"{fingerprint(archive, status.st_size, status.st_mtime_ns)}.json"


def _has_loose_files(members: Iterable[str]) -> bool:
    return any("/" not in name for name in members)


def _clashing(parts: Sequence[Unpacked]) -> set[Path]:
    """The archives that cannot be merged, since they have other content under the same name."""
    versions = defaultdict(set)
    for part in parts:
        for file, content in part.files.items():
            versions[file].add(content)
    stems = Counter((part.folder, archive_stem(part.archive)) for part in parts)
    return {
        part.archive
        for part in parts
        if any(len(versions[file]) > 1 for file in part.files)
        or stems[part.folder, archive_stem(part.archive)] > 1
    }


def _own_folders(archives: Mapping[Path, Path], folder: Path) -> dict[Path, Path]:
    shared = os.path.commonpath(list(archives.values())) if archives else ""
    stems = {archive: archive.with_name(archive_stem(archive)) for archive in archives}
    uses = Counter(stems.values())
    return {
        archive: folder / (stem if uses[stem] == 1 else archive).relative_to(shared)
        for archive, stem in stems.items()
    }


def _users_copy(part: Unpacked, may_be_loose: bool) -> tuple[Path, dict[str, Content]]:
    """The place beside the archive that holds most of its files, and those files."""
    places = [part.archive.with_name(archive_stem(part.archive))]
    places += [part.archive.parent] if may_be_loose else []
    expected = (replace(part, folder=place).files for place in places)
    copies = [{file: files[file] for file in filter(os.path.isfile, files)} for files in expected]
    return max(zip(places, copies, strict=True), key=lambda copy: len(copy[1]))


def _is_whole(file: str, content: Content) -> bool:
    """A table may have been corrected since. Any other file of another size is a broken copy."""
    try:
        return os.stat(file).st_size == content.size or is_table(file)  # noqa: PTH116
    except OSError:
        return False


def _write(parts: Sequence[Unpacked], folder: Path) -> None:
    record = folder / UNPACKED
    written = _written(record)
    lacking = {
        file: content
        for part in parts
        for file, content in part.files.items()
        if written.get(file) != content or not _is_whole(file, content)
    }
    if not lacking:
        return
    make_folder(folder)
    _require_space(folder, sum(content.size for content in lacking.values()))
    with (
        Progress(f"Unpacking into {folder}", len(lacking), "files") as progress,
        record.open("a", buffering=1) as lines,
    ):
        for part in parts:
            wanted = {name for name in part.members if f"{part.folder}{os.sep}{name}" in lacking}
            for name in extract(part.archive, part.folder, wanted.__contains__) if wanted else ():
                file = part.folder / name
                lacking.pop(str(file), None)
                print(json.dumps([str(file.relative_to(folder)), *part.members[name]]), file=lines)
                progress.update(progress.total - len(lacking), progress.total)


def _written(record: Path) -> dict[str, Content]:
    """What each file held when we last wrote it."""
    written = {}
    for line in record.read_text().splitlines() if record.exists() else ():
        with suppress(ValueError):  # A line that a crash cut short.
            name, *content = json.loads(line)
            written[f"{record.parent}{os.sep}{name}"] = Content(*content)
    return written


def _require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed + SPARE_BYTES > free:
        raise InputError(
            f"{folder}: unpacking needs {(needed + SPARE_BYTES) / 2**30:.1f} GiB, and "
            f"{free / 2**30:.1f} GiB are free. Make room, or give --out on a larger disk."
        )
