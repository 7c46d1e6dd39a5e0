"""Giving files to rows by the ID in their path."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from keras_ad.errors import InputError

Words = tuple[str, ...]

MOST_NAMES_LISTED = 4


class NobodyNamedError(InputError):
    """None of the files says whose it is."""


def without_image(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["image"].isna()] if "image" in rows else rows


def match_images(rows: pd.DataFrame, images: Sequence[str]) -> pd.Series:
    """Each row's file, or NaN."""
    return one_file_each(rows, scans_named(rows, naming_parts(rows, images)))


def naming_parts(rows: pd.DataFrame, files: Sequence[str]) -> dict[str, str]:
    """Each path below the folder that all share, since /data/2/ could pass for person 2."""
    shared, known = shared_folder(files), _Ids(rows)
    below = {file: file.removeprefix(shared) for file in files}
    # With no ID below it, the files may all be one person's, named by that very folder.
    return below if any(map(known.within, below.values())) else {file: file for file in files}


def shared_folder(files: Iterable[str]) -> str:
    return os.path.commonpath(list({file.rpartition(os.sep)[0] or os.sep for file in files}))


def scans_named(
    rows: pd.DataFrame, texts: Mapping[str, str], stated: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The scan of each file whose text names one, or else names a person who has only one.

    Only whole words match, so that sub-1 is not found in sub-10. `stated` has the person's ID
    for files that carry one in their header.
    """
    scans_of: dict[str, list[str]] = defaultdict(list)
    for subject, scan in zip(rows["subject"], rows["scan"], strict=True):
        scans_of[subject].append(scan)
    files_of, problems = _files_by_id(_Ids(rows), texts, stated or {})

    for subject, scans in scans_of.items():
        if any(scan in files_of for scan in scans):
            continue
        theirs = [
            file
            for file in files_of.get(subject, [])
            if not any(_names_a_sibling(texts[file], subject, scan) for scan in scans)
        ]
        if theirs and len(scans) > 1:
            problems.append(
                f"{listed(theirs)}: cannot tell which scan of {subject} this is "
                f"({listed(scans)}). Put the scan's name in the path, or remove a row."
            )
        elif theirs:
            files_of[scans[0]] = theirs
    if problems:
        raise InputError(*problems)
    return {file: scan for scan in rows["scan"].to_list() for file in files_of.get(scan, ())}


def one_file_each(rows: pd.DataFrame, scan_of: Mapping[str, str]) -> pd.Series:
    files_of = defaultdict(list)
    for file, scan in scan_of.items():
        files_of[scan].append(file)
    if problems := [
        f"{scan} matches {len(found)} files: {listed(found)}. Give --images a narrower pattern in "
        "quotes, such as 'scans/*/T1.nii.gz', or give each scan a row whose name is in its path."
        for scan, found in files_of.items()
        if len(found) > 1
    ]:
        raise InputError(*problems)
    return rows["scan"].map({scan: file for scan, (file,) in files_of.items()}).astype("str")


def with_files(rows: pd.DataFrame, files: pd.Series) -> pd.DataFrame:
    """`files` has an entry for each of the rows `without_image`, in their order."""
    images = rows.reindex(columns=["image"])["image"].astype("str")
    images[images.isna().to_numpy()] = files.to_numpy()
    return rows.assign(image=images)


def match_report(rows: pd.DataFrame, files: Sequence[str], used: Iterable[str]) -> tuple[str, ...]:
    """A note on the files that no row took. If it took none, that is an error."""
    unused = sorted(set(files).difference(used))
    if len(unused) == len(files):
        raise NobodyNamedError(
            f"No scan has an ID from the table in its path: the files are like {files[0]}, the IDs "
            f"like {rows['subject'].iloc[0]}. Rename either, or add a column called image."
        )
    if not unused:
        return ()
    return (f"{len(unused)} of {len(files)} image files belong to no row, such as {unused[0]}.",)


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMES_LISTED
    return ", ".join(names[:MOST_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


class _Ids:
    """IDs that can be looked for in a path, at a cost that does not grow with their number."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.owners = dict(zip(rows["scan"].to_list(), rows["subject"].to_list(), strict=True))
        self._by_words: dict[Words, set[str]] = defaultdict(set)
        for name in {*self.owners, *self.owners.values()}:
            self._by_words[_words(name)].add(name)
        # ADNI's file names carry the image's number, after an I.
        images = rows.reindex(columns=["scan", "image_id"]).dropna().astype("str")
        for scan, image_id in images.itertuples(index=False):
            self._by_words[(f"i{image_id.casefold().removeprefix('i')}",)].add(scan)
        self._lengths = sorted({len(words) for words in self._by_words if words}, reverse=True)

    def within(self, text: str) -> set[str]:
        """The IDs in `text`, except those that are only a part of a longer one."""
        words = _words(text)
        found: set[str] = set()
        taken: set[int] = set()
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                ids = self._by_words.get(words[start : start + length])
                if ids and not taken.issuperset(span := range(start, start + length)):
                    found |= ids
                    taken.update(span)
        return found

    def exactly(self, text: str) -> set[str]:
        return set(self._by_words.get(_words(text), ()))

    def people(self, ids: set[str]) -> set[str]:
        return {self.owners.get(name, name) for name in ids}

    def narrowest(self, ids: set[str]) -> set[str]:
        """Without the people whose scan is among them."""
        return ids - {self.owners[name] for name in ids if self.owners.get(name, name) != name}


def _files_by_id(
    known: _Ids, texts: Mapping[str, str], stated: Mapping[str, str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Each file under the scan that it names or else the person, and those that name several."""
    files_of, problems = defaultdict(list), []
    for file, text in texts.items():
        ids = known.within(text)
        if file in stated and (in_header := known.exactly(stated[file])):
            # Where path and header agree, other numbers in the path are a series' or a date's.
            agreed = {name for name in ids if known.people({name}) == known.people(in_header)}
            ids = in_header | (agreed or ids)
        ids = known.narrowest(ids)
        if len(ids) > 1:
            naming = "path and header name" if file in stated else "path names"
            problems.append(
                f"{file}: its {naming} {' and '.join(sorted(ids))}. "
                "Rename it, or give each row its file in a column called image."
            )
        elif ids:
            files_of[ids.pop()].append(file)
    return dict(files_of), problems


def _names_a_sibling(text: str, subject: str, scan: str) -> bool:
    """Whether the file is of another numbered scan, as P7_MR2.nii is for the scan P7_MR1."""
    person, name = " ".join(_words(subject)), " ".join(_words(scan))
    if not name.startswith(f"{person} "):
        return False
    any_number = re.sub(r"\d+", "#", name.removeprefix(person))
    after = f" {' '.join(_words(text))} ".split(f" {person} ")[1:]
    return any(re.sub(r"\d+", "#", f" {rest} ").startswith(f"{any_number} ") for rest in after)


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))
