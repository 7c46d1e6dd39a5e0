"""The rows under a header, with only the columns that are wanted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from keras_ad.cohorts.tables.formulas import unguarded
from keras_ad.cohorts.tables.sheets import Line, Sheet
from keras_ad.errors import InputError

BLANKS = frozenset({"", "n/a", "na", "nan", "null", "#n/a"})

Cells = tuple[str | None, ...]


def cells_by_place(
    path: Path, sheet: Sheet, header_row: int, names: Mapping[int, str]
) -> dict[str, Cells]:
    """Under "FILE, row 7", the cells at the positions in `names`. An empty cell is None."""
    problems = [
        f"{path}: {count} columns are called {name}. Rename or remove all but one."
        for name, count in Counter(names.values()).items()
        if count > 1
    ]
    # The cache also makes equal cells share their memory.
    clean, positions, row = cache(_cleaned), list(names), f"{path}, row "
    records = {}
    for number, line in _full_lines(path, sheet, header_row, problems):
        if any(cells := tuple(map(clean, map(line.__getitem__, positions)))):
            records[f"{row}{number}"] = cells
    if problems:
        raise InputError(*problems)
    return records


def filled_width(line: Sequence[str]) -> int:
    return max((count for count, cell in enumerate(line, start=1) if cell.strip()), default=0)


def _full_lines(
    path: Path, sheet: Sheet, header_row: int, problems: list[str]
) -> Iterator[tuple[int, Line]]:
    """Numbered, and as wide as the header. Lines that cannot be trusted go to `problems`."""
    header = sheet.top[header_row]
    width = filled_width(header)
    lengths, last = [], 0
    below = chain(sheet.top[header_row + 1 :], sheet.rest)
    for number, line in enumerate(below, start=header_row + 2):
        if line == header or not any(map(str.strip, line)):
            continue
        lengths.append(min(len(line), width))
        last = number
        if len(line) > width and any(map(_cleaned, line[width:])):
            problems.append(
                f"{path}, row {number}: more cells than the header has columns. "
                "Name every column, and put quotes around a value that contains the separator."
            )
        else:
            yield number, line if len(line) >= width else line + [""] * (width - len(line))
    if len(lengths) > 2 and lengths[-1] < min(lengths[:-1]):
        problems.append(
            f"{path}, row {last}: fewer cells than every other row, as if the file were cut off. "
            "Copy the file again, or complete the row with empty cells."
        )


def _cleaned(cell: str) -> str | None:
    text = unguarded(cell)
    return None if text.lower() in BLANKS else text
