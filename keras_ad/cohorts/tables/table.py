"""Tables as people save them, in; CSV that is safe to open in a spreadsheet, out."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.tables.cells import Kind, objections
from keras_ad.cohorts.tables.distinct import on_distinct
from keras_ad.cohorts.tables.faults import FAULTS, combined
from keras_ad.cohorts.tables.formulas import guarded, unguarded
from keras_ad.cohorts.tables.headings import Header, column_name, respelled
from keras_ad.cohorts.tables.numbers import with_plain_numbers
from keras_ad.cohorts.tables.records import Cells, cells_by_place, filled_width
from keras_ad.cohorts.tables.sheets import Line, Sheet, sheets
from keras_ad.cohorts.tables.sheets import is_table as is_table
from keras_ad.errors import InputError
from keras_ad.files import atomic
from keras_ad.progress import say

# These may be meant literally in free text, but not in a column of numbers or codes.
UNKNOWNS = frozenset({"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "none", "unknown"})
NUMBER_OR_DATE = re.compile(r"[\d\s.,:/-]*\d")

Record = dict[str, str | None]


@dataclass(frozen=True)
class Table:
    """Text cells. The index says where each row is ("FILE, row 7"), for use in messages."""

    cells: pd.DataFrame
    headings: Mapping[str, str]  # From a column's name to the file's own spelling of it.

    def named(self, names: Iterable[str]) -> "Table":
        """With `names` for the columns that differ from them only in punctuation."""
        return self.renamed(respelled(self.headings, names))

    def renamed(self, new: Mapping[str, str]) -> "Table":
        headings = {new.get(name, name): heading for name, heading in self.headings.items()}
        return Table(self.cells.rename(columns=new), headings)

    def checked(self, kinds: Mapping[str, Kind], missing: Iterable[str] = ()) -> pd.DataFrame:
        """The rows with values in place of text. An impossible cell is NaN, and named in `FAULTS`.

        `missing` has the source's own codes for no value, such as "-4".
        """
        values, faults = {}, pd.Series(index=self.cells.index, dtype="str")
        unknowns = UNKNOWNS.union(missing)
        for name in filter(kinds.__contains__, self.cells.columns):
            parsed = on_distinct(partial(_parsed, kinds[name], unknowns), self.cells[name])
            values[name], objection = parsed["value"], parsed["objection"]
            if objection.notna().any():
                place = objection.index.astype("str") + f", column {self.headings[name]}: "
                faults = combined(faults, place + objection)
        return self.cells.assign(**values, **{FAULTS: faults})

    def values(self, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        """For a table of which every row is used."""
        rows = self.checked(kinds)
        if problems := rows.pop(FAULTS).dropna().to_list():
            raise InputError(*problems)
        return rows


def possible_headers(path: Path) -> list[Header]:
    """The names in each row that could be the header. Of a text file only the start is read.

    A damaged file has none. It may not be wanted, so the user is told and the work goes on.
    """
    try:
        lines = [line for sheet in sheets(path, top_only=True) for line in sheet.top if any(line)]
    except InputError as error:
        say(f"Skipped {error}")
        return []
    if not lines:
        say(f"Skipped {path}: it is empty or damaged. If it is needed, copy it again.")
    return [Header(line) for line in lines]


def read_table(path: Path, *required: str, only: Iterable[str] | None = None) -> Table | None:
    """The table under the row that has the `required` columns, or None if no row does.

    Columns are named in lower case, with underscores for spaces, dots and hyphens, or as they are
    asked for here. With `only`, no others than these and the required are read.
    """
    found = _read(path, required, only)
    return _table(*found) if found else None


def read_records(path: Path, *required: str) -> tuple[dict[str, Record], dict[str, str]] | None:
    """Records by place, and headings by name: cheap enough to call on thousands of files."""
    if not (found := _read(path, required)):
        return None
    rows, headings = found
    return {at: dict(zip(headings, cells, strict=True)) for at, cells in rows.items()}, headings


def as_table(records: Mapping[str, Record], headings: Mapping[str, str]) -> Table:
    return _table({at: tuple(map(row.get, headings)) for at, row in records.items()}, headings)


def any_tables(path: Path) -> Iterator[Table]:
    """For a file whose headings could be anything: its readings, the widest first.

    An unnamed first column, as pandas and R write their index, is kept under the name "".
    """
    found = [(sheet, row) for sheet in sheets(path) for row in _rows_like_a_header(sheet.top)[:1]]
    for sheet, row in sorted(found, key=lambda pair: -filled_width(pair[0].top[pair[1]])):
        names = {0: "", **_names(sheet.top[row], ())}
        yield _table(*_under_header(path, sheet, row, names))


def write_table(rows: pd.DataFrame, path: Path) -> None:
    """Write a CSV, whole or not at all, in which no text can act as a formula."""
    text = rows.copy()
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        text[name] = rows[name].map(guarded)
    for name in rows.select_dtypes("floating"):
        text[name] = on_distinct(_in_full, rows[name])
    with atomic(path) as draft:
        text.rename(columns=guarded).to_csv(draft, index=False, lineterminator="\n")


def _in_full(numbers: pd.Series) -> pd.Series:
    return numbers.astype("str").str.removesuffix(".0")


def _parsed(kind: Kind, unknowns: frozenset[str], text: pd.Series) -> pd.DataFrame:
    """Each cell's `value`, or the `objection` to it."""
    text = text.mask(text.str.lower().isin(unknowns))
    values = kind.parse(text)
    impossible = values.isna() & text.notna()
    return pd.DataFrame({"value": values, "objection": objections(kind, text, impossible)})


def _read(
    path: Path, required: tuple[str, ...], only: Iterable[str] | None = None
) -> tuple[dict[str, Cells], dict[str, str]] | None:
    wanted = [*required, *(() if only is None else only)]
    for sheet in sheets(path):
        if rows := [row for row, line in enumerate(sheet.top) if Header(line).issuperset(required)]:
            # A title may name a column too, but is narrower than the header.
            row = max(rows, key=lambda row: filled_width(sheet.top[row]))
            names = _names(sheet.top[row], wanted)
            if only is not None:
                names = {position: name for position, name in names.items() if name in wanted}
            return _under_header(path, sheet, row, names)
    return None


def _names(header: Line, wanted: Iterable[str]) -> dict[int, str]:
    """The columns that have a name, by position."""
    names = [column_name(heading) for heading in header]
    spellings = respelled(names, wanted)
    return {position: spellings[name] for position, name in enumerate(names) if name}


def _under_header(
    path: Path, sheet: Sheet, row: int, names: Mapping[int, str]
) -> tuple[dict[str, Cells], dict[str, str]]:
    headings = {name: unguarded(sheet.top[row][position]) for position, name in names.items()}
    return cells_by_place(path, sheet, row, names), headings


def _table(rows: Mapping[str, Cells], headings: Mapping[str, str]) -> Table:
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=list(headings), dtype="str")
    return Table(with_plain_numbers(cells), headings)


def _rows_like_a_header(top: list[Line]) -> list[int]:
    """Unlike a title they are as wide as most rows below, and unlike data they have no number."""
    widths = [filled_width(line) for line in top]
    return [
        row
        for row, line in enumerate(top)
        if widths[row] > 1
        and sum(below > widths[row] for below in widths[row:]) * 2 < sum(map(bool, widths[row:]))
        and not any(NUMBER_OR_DATE.fullmatch(cell.strip()) for cell in line)
    ]
