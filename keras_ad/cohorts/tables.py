"""Tables as people save them, in; CSV that is safe to open in a spreadsheet, out."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from keras_ad.cohorts.cells import Kind
from keras_ad.cohorts.faults import FAULTS, combined
from keras_ad.cohorts.numbers import NUMBER, with_plain_numbers
from keras_ad.errors import InputError
from keras_ad.files import atomic

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MOST_ROWS_ABOVE_HEADER = 30
BYTES_TO_RECOGNISE = 2**15
BLANKS = frozenset({"", "n/a", "na", "nan", "null", "#n/a"})
# These may be meant literally in free text, but not in a column of numbers or codes.
UNKNOWNS = frozenset({"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "none", "unknown"})
# A spreadsheet runs such a cell unless an apostrophe leads it. Text that already has the
# apostrophe gets one more, so that the reader can always take one off.
FORMULA = re.compile(r"'*\s*[=+\-@]")

Record = dict[str, str | None]


@dataclass(frozen=True)
class Table:
    """Text cells. The index says where each row is ("FILE, row 7"), for use in messages."""

    cells: pd.DataFrame
    headings: Mapping[str, str]  # From a column's name to the file's own spelling of it.

    def named(self, names: Iterable[str]) -> "Table":
        """With `names` for the columns that differ from them only in where words are split."""
        absent = {name.replace("_", ""): name for name in names if name not in self.headings}
        new = {name: absent.pop(name.replace("_", ""), name) for name in self.headings}
        headings = {new[name]: heading for name, heading in self.headings.items()}
        return Table(self.cells.rename(columns=new), headings)

    def checked(self, kinds: Mapping[str, Kind], missing: Iterable[str] = ()) -> pd.DataFrame:
        """The rows with values in place of text. An impossible cell is NaN, and named in `FAULTS`.

        `missing` has the source's own codes for no value, such as "-4".
        """
        rows, unknowns = self.cells.copy(), UNKNOWNS.union(missing)
        faults = pd.Series(index=rows.index, dtype="str")
        for name in filter(kinds.__contains__, rows.columns):
            text = self.cells[name].mask(self.cells[name].str.lower().isin(unknowns))
            rows[name] = kinds[name].parse(text)
            impossible = text[rows[name].isna() & text.notna()]
            messages = {
                place: f"{place}, column {self.headings[name]}: cannot be {cell!r}. "
                f"Write {kinds[name].expected}, or leave the cell empty."
                for place, cell in impossible.items()
            }
            if messages:
                faults = combined(faults, pd.Series(messages).reindex(rows.index))
        return rows.assign(**{FAULTS: faults})

    def values(self, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        """For a table of which every row is used."""
        rows = self.checked(kinds)
        if problems := rows.pop(FAULTS).dropna().to_list():
            raise InputError(*problems)
        return rows


def is_table(path: str) -> bool:
    """By its name, without the locks that Excel leaves beside open files."""
    return path.lower().endswith((".csv", ".tsv", *WORKBOOKS)) and f"{os.sep}~$" not in path


def possible_headers(path: Path) -> list[set[str]]:
    """The names in each row that could be the header. Of a text file only the start is read."""
    headers = []
    with _reading(path):
        for lines in _readings(path, BYTES_TO_RECOGNISE):
            with suppress(csv.Error):
                for line in islice(lines, MOST_ROWS_ABOVE_HEADER + 1):
                    headers.append(set(map(_name, line)))
    return headers


def read_table(path: Path, *required: str, only: Iterable[str] | None = None) -> Table | None:
    """The table under the first row that has the `required` columns, or None if no row does.

    Columns are named in lower case, with underscores for spaces and hyphens. With `only`, no
    others than these and the required are read.
    """
    found = read_records(path, *required)
    if not found:
        return None
    wanted = found[1] if only is None else {*required, *only}
    return as_table(found[0], {name: text for name, text in found[1].items() if name in wanted})


def read_records(path: Path, *required: str) -> tuple[dict[str, Record], dict[str, str]] | None:
    """Records by place, and headings by name: cheap enough to call on thousands of files."""
    with _reading(path):
        for lines in _readings(path):
            numbered = enumerate(lines, start=1)
            if header := _skip_to_header(numbered, set(required)):
                headings = {_name(cell): _unguarded(cell) for cell in header if _name(cell)}
                return _records(path, header, numbered), headings
    return None


def as_table(records: Mapping[str, Record], headings: Mapping[str, str]) -> Table:
    cells = pd.DataFrame(
        list(records.values()), index=list(records), columns=list(headings), dtype="str"
    )
    return Table(with_plain_numbers(cells), headings)


def write_table(rows: pd.DataFrame, path: Path) -> None:
    """Write a CSV, whole or not at all, in which no text can act as a formula."""
    guarded = rows.copy()
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = rows[name].map(_guarded)
    with atomic(path) as draft:
        guarded.rename(columns=_guarded).to_csv(
            draft,
            index=False,
            lineterminator="\n",
            float_format=lambda number: str(number).removesuffix(".0"),
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from error
    except CalamineError as error:
        raise InputError(f"{path}: not a whole workbook ({error}). Save it again.") from error
    except csv.Error as error:
        raise InputError(
            f"{path}: a quotation mark is out of place ({error}). Close or remove it."
        ) from error


def _readings(path: Path, most_bytes: int = -1) -> Iterator[Iterable[list[str]]]:
    return _sheets(path) if path.suffix.lower() in WORKBOOKS else _splittings(path, most_bytes)


def _sheets(path: Path) -> Iterator[Iterable[list[str]]]:
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            lines = sheet.to_python(skip_empty_area=False)
            yield ([_as_text(cell) for cell in line] for line in lines)


def _as_text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _splittings(path: Path, most_bytes: int) -> Iterator[Iterable[list[str]]]:
    """The file split at each separator in turn: only the right one brings out the header."""
    with path.open("rb") as file:
        content = file.read(most_bytes)
    text = str(
        charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best() or ""
    )
    for separator in SEPARATORS:
        yield csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
        )


def _skip_to_header(lines: Iterator[tuple[int, list[str]]], required: set[str]) -> list[str] | None:
    with suppress(csv.Error):  # Quotes look misplaced under the wrong separator.
        for _, line in islice(lines, MOST_ROWS_ABOVE_HEADER + 1):
            if required <= set(map(_name, line)):
                return line
    return None


def _records(
    path: Path, header: Sequence[str], lines: Iterable[tuple[int, list[str]]]
) -> dict[str, Record]:
    names = [_name(cell) for cell in header]
    problems = [
        f"{path}: {count} columns are called {name}. Rename or remove all but one."
        for name, count in Counter(filter(None, names)).items()
        if count > 1
    ]
    width = max(position for position, name in enumerate(names, start=1) if name)
    records = {}
    for number, line in lines:
        cells = [None if text.lower() in BLANKS else text for text in map(_unguarded, line)]
        if any(cells[width:]):
            problems.append(
                f"{path}, row {number}: more cells than the header has columns. "
                "Name every column, and put quotes around a value that contains the separator."
            )
        elif any(cells) and line != header:
            records[f"{path}, row {number}"] = dict(zip(names, cells, strict=False))
    if _is_cut_off(list(records.values())):
        problems.append(
            f"{list(records)[-1]}: fewer cells than every other row, as if the file were cut off. "
            "Copy the file again, or complete the row with empty cells."
        )
    if problems:
        raise InputError(*problems)
    return records


def _is_cut_off(records: Sequence[Record]) -> bool:
    lengths = [len(record.keys() - {""}) for record in records]
    return len(lengths) > 2 and lengths[-1] < min(lengths[:-1])


def _name(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", _unguarded(heading).lower())


def _guarded(cell: object) -> object:
    runs = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def _unguarded(cell: str) -> str:
    text = cell.strip()
    return text[1:].strip() if text.startswith("'") and FORMULA.match(text) else text
