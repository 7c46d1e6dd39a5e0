"""A text file or workbook as rows of text. Nothing is known about the header yet."""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, tee
from pathlib import Path

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook

from keras_ad.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = ",;\t|"
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
ROWS_IN_TOP = 32
BYTES_IN_TOP = 2**16
# R's write.table starts each row with its number, and has no heading for that.
R_ROW_NUMBER = re.compile(rb'"[^\n]*\n"\d+"')

Line = list[str]


@dataclass(frozen=True)
class Sheet:
    """A workbook's sheet, or a text file split at one separator. `rest` can be read once."""

    top: list[Line]
    rest: Iterator[Line]


def is_table(path: str) -> bool:
    """By its name, without the locks that Excel leaves beside open files."""
    return path.lower().endswith((".csv", ".tsv", *WORKBOOKS)) and f"{os.sep}~$" not in path


def sheets(path: Path, *, top_only: bool = False) -> Iterator[Sheet]:
    """The ways to read the file. Only the right sheet or separator brings out the header."""
    try:
        if path.suffix.lower() in WORKBOOKS:
            yield from _workbook(path)
        else:
            with path.open("rb") as file:
                content = _as_utf8(file.read(BYTES_IN_TOP if top_only else -1))
            yield from _splittings(path, content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from error
    except CalamineError as error:
        raise InputError(f"{path}: not a whole workbook ({error}). Save it again.") from error


def _workbook(path: Path) -> Iterator[Sheet]:
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            lines = (list(map(_as_text, line)) for line in sheet.to_python(skip_empty_area=False))
            yield Sheet(list(islice(lines, ROWS_IN_TOP)), lines)


def _as_text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _as_utf8(content: bytes) -> bytes:
    """Bytes again, because `StringIO` would take four times the memory."""
    text = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    return str(text or "").encode()


def _splittings(path: Path, content: bytes) -> Iterator[Sheet]:
    start = content[:BYTES_IN_TOP]
    separators = [separator for separator in SEPARATORS if separator.encode() in start]
    # With none of them, there is one column, or spaces part the columns.
    for separator in separators or ", ":
        top: list[Line] = []
        with suppress(InputError):  # Quotes look misplaced under the wrong separator.
            top.extend(islice(_lines(path, content, separator), ROWS_IN_TOP))
        if R_ROW_NUMBER.match(start) and len(top) > 1 and len(top[0]) + 1 == len(top[1]):
            top[0].insert(0, "")
        yield Sheet(top, islice(_lines(path, content, separator), len(top), None))


def _lines(path: Path, content: bytes, separator: str) -> Iterator[Line]:
    """A stray quotation mark may spoil its own cell, but must not swallow the rows below."""
    # The added line shows up a quotation that is still open at the end.
    text, same_text = tee(chain(io.TextIOWrapper(io.BytesIO(content), "utf-8"), "\n"))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows_read = lines_read = 0
    try:
        for cells in reader:
            row_text = list(islice(same_text, reader.line_num - lines_read))
            if len(row_text) > 1:
                next(csv.reader(row_text, reader.dialect, strict=True))
            rows_read, lines_read = rows_read + 1, reader.line_num
            yield cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {rows_read + 1}: a quotation mark is out of place. Close or remove it."
        ) from error
