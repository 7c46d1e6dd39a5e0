"""Finding the person and the scan that a name from another file stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import TypeVar

import pandas as pd

from keras_ad.cohorts.identity import person_key
from keras_ad.cohorts.tables.dates import EPOCH

WORD = re.compile(r"[^\W\d_]+|\d+")
PART = re.compile(r"[^\W_]+")
# BIDS's `sub-` says nothing about who, and the 1 of T1w numbers no visit.
FILLER = re.compile(r"^sub(?=[\W_\d])|(?<![^\W_])t1w?(?![^\W_])")
SESSION = re.compile(r"^ses(s|sion)? ")
NUMBERED_VISIT = re.compile(r"^(mr|visit|v|tp|wave) (?=\d+$)")
# P1_MR1 and P1_fs6 are about P1, whereas P1_2 and P1_b may be other people.
ABOUT_A_SCAN = re.compile(
    r"(ses|sess|session|mri?|visit|v|tp|d|i|run|acq|bl|baseline|fs|f(ree|ast)surfer|mprage)\b"
)

Meaning = TypeVar("Meaning")


@dataclass(frozen=True)
class Name:
    """`OAS30001_MR_d0140` is the person `oas3_0001` and the detail `mr d 140`."""

    person: str
    detail: str


@dataclass(frozen=True)
class _Scan:
    position: int
    detail: str
    marks: tuple[str, ...]
    """Its day, date and image ID, as another name's detail would have them."""


class Roster:
    """The rows found so far, by position. Case, punctuation and leading zeros do not count."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows.reset_index(drop=True)
        self.people = person_key(self.rows["subject"])
        own = self.rows.reindex(columns=["subject", "scan", "day", "image_id"])
        own = own.assign(person=self.people, image_id=own["image_id"].astype("str").fillna(""))
        self._exact = set(self.people)
        self._person_of = _unique(zip(map(words, own["subject"]), self.people, strict=True))
        self._scans: dict[str, list[_Scan]] = defaultdict(list)
        names, alone = self._split(own["scan"].to_list()), []
        for position, row in enumerate(own.itertuples()):
            name = names.get(row.scan)
            if not name or name.person != row.person:
                name = Name(row.person, words(row.scan))
                alone.append((name.detail, name))
            marks = _day_marks(row.day) if pd.notna(row.day) else ()
            if row.image_id:
                marks = (*marks, image := f"i {words(row.image_id).removeprefix('i ')}")
                alone.append((image, Name(row.person, image)))
            self._scans[row.person].append(_Scan(position, _bare(name.detail), marks))
        self._alone = _unique(alone)

    def names(self, texts: Iterable[str]) -> dict[str, Name]:
        """For the texts that start with a person's ID, or are a scan's name or an image's ID."""
        texts = list(texts)
        alone = {text: self._alone.get(words(text)) for text in texts}
        return {text: name for text, name in alone.items() if name} | {
            text: name
            for text, name in self._split(texts).items()
            if not (name.detail and alone[text])
        }

    def positions(self, person: str) -> list[int]:
        return [scan.position for scan in self._scans[person]]

    def visit(self, person: str, visit: str) -> int | None:
        """The scan that is named after the visit, as `MR2` is after 2; else an only, bare one."""
        scans, wanted = self._scans[person], NUMBERED_VISIT.sub("", _bare(visit))
        same = [scan for scan in scans if NUMBERED_VISIT.sub("", scan.detail) == wanted]
        only = scans if len(scans) == 1 and not scans[0].detail else []
        return _only_position(same or only)

    def position(self, name: Name) -> int | None:
        """The one scan that the name singles out; else the person's only one, if that may be it."""
        scans, detail = self._scans[name.person], _bare(name.detail)
        same = [scan for scan in scans if scan.detail == detail]
        begun = [scan for scan in scans if detail.startswith(f"{scan.detail} ")]
        marked = [scan for scan in scans if any(f" {it} " in f" {detail} " for it in scan.marks)]
        only = scans if len(scans) == 1 and _may_be(name, scans[0]) else []
        return _only_position(same or begun or marked or only)

    def _split(self, texts: list[str]) -> dict[str, Name]:
        """At the longest start of each text that is a person's ID, as P1_2 is longer than P1."""
        starts = {text: [text[: part.end()] for part in PART.finditer(text)] for text in texts}
        distinct = pd.Series(list({*chain(*starts.values())}), dtype="str")
        person_at = {
            start: key if key in self._exact else self._person_of.get(words(start))
            for start, key in zip(distinct.to_list(), person_key(distinct).to_list(), strict=True)
        }
        names = {}
        for text, own_starts in starts.items():
            people = [person_at[start] for start in own_starts]
            if person := next(filter(None, reversed(people)), None):
                # OAS1_0001_MR2 is a spelling of the person too, but has a detail.
                rest = text.removeprefix(own_starts[people.index(person)])
                names[text] = Name(person, words(rest))
        return names


def words(text: str) -> str:
    found = WORD.findall(FILLER.sub("", text.casefold()))
    return " ".join(word.lstrip("0") or "0" for word in found)


def _bare(detail: str) -> str:
    return SESSION.sub("", detail)


def _only_position(scans: list[_Scan]) -> int | None:
    return scans[0].position if len(scans) == 1 else None


def _may_be(name: Name, scan: _Scan) -> bool:
    """Whether a name that has none of the scan's marks at least tells of no other scan."""
    if not name.detail:
        return True
    has_other_mark = scan.marks and re.search(r"\b[di] \d", name.detail)
    return bool(ABOUT_A_SCAN.match(name.detail)) and not scan.detail and not has_other_mark


@cache
def _day_marks(day: float) -> tuple[str, ...]:
    """`d0140` as OASIS-3 writes it, and the date that the day is in ADNI and AIBL."""
    date = EPOCH + pd.Timedelta(days=day)
    return f"d {day:.0f}", f"{date.year} {date.month} {date.day}", f"{date:%Y%m%d}"


def _unique(pairs: Iterable[tuple[str, Meaning]]) -> dict[str, Meaning]:
    """Without the keys that mean two things."""
    meanings = defaultdict(set)
    for key, meaning in pairs:
        meanings[key].add(meaning)
    return {key: found.pop() for key, found in meanings.items() if key and len(found) == 1}
