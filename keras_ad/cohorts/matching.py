"""Giving files to rows by the ID in their path."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from keras_ad.errors import InputError

Words = tuple[str, ...]


def match_images(rows: pd.DataFrame, images: Sequence[str | Path]) -> pd.Series:
    """Each row's file, or NaN. A file that names the scan is preferred to one naming the person.

    Only whole words match, so that sub-1 is not found in sub-10.
    """
    scans_of: dict[str, list[str]] = defaultdict(list)
    for subject, scan in zip(rows["subject"], rows["scan"], strict=True):
        scans_of[subject].append(scan)
    files_of, problems = _files_by_id(rows, [Path(image) for image in images])

    for subject, scans in scans_of.items():
        if any(scan in files_of for scan in scans):
            continue
        theirs = [
            file
            for file in files_of.get(subject, [])
            if not any(_names_a_sibling(file, subject, scan) for scan in scans)
        ]
        if theirs and len(scans) > 1:
            problems.append(
                f"{_listed(theirs)}: cannot tell which scan of {subject} this is "
                f"({_listed(scans)}). Put the scan's name in the path, or remove a row."
            )
        elif theirs:
            files_of[scans[0]] = theirs

    matches = {scan: files_of[scan] for scan in rows["scan"] if scan in files_of}
    problems += [
        f"{scan} matches {len(found)} files: {_listed(found)}. Narrow --images with a pattern in "
        "quotes, such as 'scans/*/T1.nii.gz', or give a download's folder as a source instead."
        for scan, found in matches.items()
        if len(found) > 1
    ]
    if problems:
        raise InputError(*problems)
    return rows["scan"].map({scan: str(file) for scan, (file,) in matches.items()}).astype("str")


def _files_by_id(
    rows: pd.DataFrame, files: Sequence[Path]
) -> tuple[dict[str, list[Path]], list[str]]:
    """Each file under the scan that it names or else the person, and those that name several."""
    owners = dict(zip(rows["scan"], rows["subject"], strict=True))
    known = _Ids([*owners, *owners.values()])
    files_of, problems = defaultdict(list), []
    for file, ids in zip(files, _ids_in_paths(files, known), strict=True):
        ids -= {owners[name] for name in ids if owners.get(name, name) != name}
        if len(ids) > 1:
            problems.append(
                f"{file}: its path names {' and '.join(sorted(ids))}. "
                "Rename it, or give each row its file in a column called image."
            )
        elif ids:
            files_of[ids.pop()].append(file)
    return dict(files_of), problems


class _Ids:
    """IDs that can be looked for in a path, at a cost that does not grow with their number."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._by_words: dict[Words, set[str]] = defaultdict(set)
        for name in ids:
            self._by_words[_words(name)].add(name)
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


def _ids_in_paths(files: Sequence[Path], known: _Ids) -> list[set[str]]:
    """Looks below the folder that all files share, since /data/2/ could pass for person 2."""
    shared = os.path.commonpath([file.parent for file in files])
    below = [known.within(str(file).removeprefix(shared)) for file in files]
    # With no ID below it, the files may all be one person's, named by that very folder.
    return below if any(below) else [known.within(str(file)) for file in files]


def _names_a_sibling(file: Path, subject: str, scan: str) -> bool:
    """Whether the file is of another numbered scan, as P7_MR2.nii is for the scan P7_MR1."""
    person, name = " ".join(_words(subject)), " ".join(_words(scan))
    if not name.startswith(f"{person} "):
        return False
    any_number = re.sub(r"\d+", r"\\d+", name.removeprefix(person))
    return bool(re.search(rf"\b{person}{any_number}\b", " ".join(_words(str(file)))))


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _listed(names: Iterable[object]) -> str:
    return ", ".join(map(str, names))
