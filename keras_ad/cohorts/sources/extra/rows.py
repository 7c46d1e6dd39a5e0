"""Which row of an extra table goes with which scan."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS, KINDS
from keras_ad.cohorts.identity import person_key
from keras_ad.cohorts.sources.roster import Name, Roster, words
from keras_ad.cohorts.tables.dates import Date
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.headings import column_name
from keras_ad.cohorts.tables.nearest import with_nearest
from keras_ad.cohorts.tables.numbers import NUMBER
from keras_ad.cohorts.tables.table import Table

ID_HEADING = re.compile(r"(.*_)?([pr]|pt|subj|subject)?id|subj(ect)?|participant|patient|scan")
VISIT_HEADING = re.compile(r"(visit|session|ses|timepoint|wave|viscode2?)(_?(id|no|number))?|scan")
DATE_HEADING = re.compile(r"((exam(ination)?|vis(it)?|scan|test|study|acq|mri)_?)?date|acq_time")
# ADNI's and AIBL's own tables know a person by this number alone.
RID = r"^(?:\d{3}_s|adni|aibl)_0*(\d+)$"


@dataclass(frozen=True)
class Pairing:
    pairs: pd.DataFrame
    """The table's `row`, the `position` of a scan that it goes to, and perhaps the `gap` in days.

    `unsure` is set where the row is about a person with several scans, and says not which.
    """
    keys: tuple[str, ...]
    """The columns that were used to tell."""
    faults: pd.Series = field(default_factory=lambda: pd.Series(dtype="str"))
    """By position: dates that could not be read."""

    @property
    def merit(self) -> tuple[int, int, int]:
        """Rows placed for sure, then at all. A scan's own name needs no second column."""
        rows = self.pairs["row"]
        return rows[~self.pairs["unsure"]].nunique(), rows.nunique(), -len(self.keys)


def pair_rows(table: Table, roster: Roster, max_gap_days: int) -> Pairing | None:
    """By the columns that place the most rows. None if no column has the ID of anyone."""
    ids = {column: _names(table.cells[column], roster) for column in _possible_ids(table)}
    ids = {column: names for column, names in ids.items() if names}
    # Row numbers or ages may happen to be the IDs of people who are numbered from 1.
    likely = [c for c in ids if ID_HEADING.fullmatch(c) or not _is_numbers(table.cells[c])]
    pairings = [
        pairing
        for column in likely or ids
        for pairing in _pairings(table, column, ids[column], roster, max_gap_days)
    ]
    return max(pairings, key=lambda pairing: pairing.merit, default=None)


def has_both_studies(roster: Roster) -> bool:
    keys = person_key(roster.rows["subject"])
    return keys[keys.str.match(RID)].str.startswith("aibl").nunique() > 1


def _possible_ids(table: Table) -> list[str]:
    """A column of numbers holds IDs only if it comes first, or its heading says so."""
    first = next(filter(None, table.headings))
    return [
        name
        for name, cells in table.cells.items()
        if ID_HEADING.fullmatch(name)
        or name == "image_id"
        or (name not in COLUMNS and (name == first or not _is_numbers(cells)))
    ]


def _is_numbers(cells: pd.Series) -> bool:
    first = cells.dropna().head(20)
    return bool(first.str.fullmatch(NUMBER).sum() * 2 >= len(first))


def _names(ids: pd.Series, roster: Roster) -> dict[int, Name]:
    """By row of the table."""
    if ids.name == "rid":
        ids = _subjects_by_rid(ids, roster)
    elif ids.name in ("image_id", "imageuid"):
        ids = ids.str.replace(r"^(?=\d)", "I", regex=True)
    names = roster.names(ids.dropna().unique())
    return {row: names[text] for row, text in enumerate(ids.to_list()) if text in names}


def _subjects_by_rid(rids: pd.Series, roster: Roster) -> pd.Series:
    """Unchanged if both studies are there, as their RIDs overlap."""
    if has_both_studies(roster):
        return rids
    subjects = roster.rows["subject"].drop_duplicates()
    known = dict(zip(person_key(subjects).str.extract(RID, expand=False), subjects, strict=True))
    return rids.str.lstrip("0").map(known).where(rids.notna()).fillna(rids)


def _pairings(
    table: Table, column: str, names: dict[int, Name], roster: Roster, max_gap_days: int
) -> Iterator[Pairing]:
    """Those that go by a visit come before those that go by time, and win if they do as well."""
    others = [name for name in table.headings if name != column]
    visits = list(filter(VISIT_HEADING.fullmatch, others))
    times = [name for name in others if name == "day" or DATE_HEADING.fullmatch(name)]
    if "day" not in roster.rows or roster.rows["day"].isna().all():
        times = []
    names_scans = sum(bool(name.detail) for name in names.values()) * 2 > len(names)
    # A row that says when it was must not pass for one about the person at any time.
    if names_scans or not (visits or times):
        yield Pairing(_by_name(names, roster), (column,))
        return
    for visit in visits:
        yield Pairing(_by_visit(table.cells[visit], names, roster), (column, visit))
    for time in times:
        yield _by_time(table, (column, time), names, roster, max_gap_days)


def _by_name(names: dict[int, Name], roster: Roster) -> pd.DataFrame:
    pairs = []
    for row, name in names.items():
        if (position := roster.position(name)) is not None:
            pairs.append((row, position, False))
        elif not name.detail:
            pairs += [(row, position, True) for position in roster.positions(name.person)]
    return _pairs(pairs)


def _by_visit(visits: pd.Series, names: dict[int, Name], roster: Roster) -> pd.DataFrame:
    """The visit is in the scan's name, or in a column that the rows have too."""
    shared = [name for name in roster.rows.columns.drop("scan") if column_name(name) == visits.name]
    own = roster.rows[shared[0]].dropna().astype("str").to_dict() if shared else {}
    own = {position: words(text.removesuffix(".0")) for position, text in own.items()}
    texts, pairs = visits.fillna("").str.removesuffix(".0").to_list(), []
    for row, name in names.items():
        visit = words(texts[row])
        fitting = [at for at in roster.positions(name.person) if own.get(at) == visit]
        if not fitting and (position := roster.visit(name.person, visit)) is not None:
            fitting = [] if position in own else [position]
        pairs += [(row, position, False) for position in fitting]
    return _pairs(pairs)


def _by_time(
    table: Table, keys: tuple[str, str], names: dict[int, Name], roster: Roster, max_gap_days: int
) -> Pairing:
    time = keys[1]
    when = table.checked({time: KINDS["day"] if time == "day" else Date()}).iloc[list(names)]
    visits = when[[FAULTS]].assign(
        subject=[name.person for name in names.values()], day=when[time], row=list(names)
    )
    scans = pd.DataFrame({"subject": roster.people, "day": roster.rows["day"]})
    nearest = with_nearest(scans, visits, ["row"], max_gap_days)
    chosen = nearest.assign(day=nearest["day"] + nearest["row_gap"]).dropna(subset="row")
    chosen = chosen[["subject", "day"]].assign(position=chosen.index, gap=chosen["row_gap"])
    # All the rows of that day, so that a repeated one is noticed.
    pairs = chosen.merge(visits, on=["subject", "day"]).assign(unsure=False)
    return Pairing(pairs[["row", "position", "unsure", "gap"]], keys, nearest[FAULTS].dropna())


def _pairs(pairs: list[tuple[int, int, bool]]) -> pd.DataFrame:
    kinds = {"row": int, "position": int, "unsure": bool}
    return pd.DataFrame(pairs, columns=list(kinds)).astype(kinds).assign(gap=float("nan"))
