"""Numbers as a spreadsheet writes them in any country."""

import re

import pandas as pd

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
# "0,743" and "71,5" can only be decimals, whereas "1,344" may be a thousand and more.
SURELY_DECIMAL = re.compile(r"-?(?:(?:0|\d{4,})([.,])\d+|\d+([.,])(?:\d{1,2}|\d{4,}))")
# These hold names, even where a name looks like a number.
ID_COLUMN = re.compile(r"subject|scan|(.*_)?id")


def with_plain_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Respell columns of numbers with a decimal point and no thousands separators.

    A number that can be read in two ways changes only if the table shows its decimal mark.
    """
    marks = {name: _decimal_marks(cells[name]) for name in cells if not ID_COLUMN.fullmatch(name)}
    in_table = set().union(*marks.values())
    plain = cells.copy()
    for name, in_column in marks.items():
        if len(shown := in_column or in_table) == 1:
            plain[name] = _respelled(cells[name], decimal=min(shown))
    return plain


def _decimal_marks(column: pd.Series) -> set[str]:
    matches = map(SURELY_DECIMAL.fullmatch, column.dropna().unique())
    return {match[1] or match[2] for match in matches if match}


def _respelled(column: pd.Series, decimal: str) -> pd.Series:
    thousands = r"[\s'\u2019" + ("." if decimal == "," else ",") + "]"
    number = rf"[+-]?([1-9]\d{{0,2}}({thousands}\d{{3}})+|\d+)([{decimal}]\d+)?([eE][+-]?\d+)?"
    is_number = column.str.fullmatch(number)
    if column[~is_number].str.contains(r"\d").any():
        return column  # Free text, such as the lists "1,2" and "1,2,3".
    plain = column[is_number].str.replace(thousands, "", regex=True).str.replace(decimal, ".")
    return column.mask(is_number, plain)
