"""Numbers as a spreadsheet writes them in any country."""

import re

import pandas as pd

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
# "0,743" and "71,5" can only be decimals, whereas "1,344" may be a thousand and more.
SURELY_DECIMAL = re.compile(r"-?(?:(?:0|\d{4,})([.,])\d+|\d+([.,])(?:\d{1,2}|\d{4,}))")


def with_plain_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Respell numbers with a decimal point and no thousands separators.

    A number that can be read in two ways changes only if the table shows its decimal mark.
    """
    marks = {name: _decimal_marks(cells[name]) for name in cells}
    in_table = set().union(*marks.values())
    return cells.assign(
        **{name: _respelled(cells[name], marks[name] or in_table) for name in cells}
    )


def _decimal_marks(column: pd.Series) -> set[str]:
    matches = map(SURELY_DECIMAL.fullmatch, column.dropna().unique())
    return {match[1] or match[2] for match in matches if match}


def _respelled(column: pd.Series, marks: set[str]) -> pd.Series:
    if len(marks) != 1:
        return column
    (decimal,) = marks
    thousands = r"[\s'\u2019" + ("." if decimal == "," else ",") + "]"
    number = re.compile(rf"-?([1-9]\d{{0,2}}({thousands}\d{{3}})+|\d+)([{decimal}]\d+)?")
    plain = {
        text: re.sub(thousands, "", text).replace(decimal, ".")
        for text in column.dropna().unique()
        if not text.isdigit() and number.fullmatch(text)
    }
    return column.map(plain).fillna(column).astype("str")
