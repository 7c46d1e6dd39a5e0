"""Numbers as a spreadsheet writes them in any country."""

import re
from functools import partial

import pandas as pd

from keras_ad.cohorts.tables.distinct import on_distinct

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
OTHER_MARK = {".": ",", ",": "."}
# "0,743", "71,5", "1.344,5" and "1.400.000" all show that the comma is the decimal mark,
# whereas "1,344" may be a thousand and more.
SHOWS_DECIMAL = {
    mark: re.compile(
        rf"-?((0|\d{{4,}})[{mark}]\d+|\d+[{mark}](\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+)"
        rf"|\d{{1,3}}([{other}\s'\u2019]\d{{3}})+[{mark}]\d+|\d{{1,3}}([{other}]\d{{3}}){{2,}})"
    )
    for mark, other in OTHER_MARK.items()
}
# These hold names, even where a name looks like a number.
ID_COLUMN = re.compile(r"subject|scan|(.*_)?id")
PUNCTUATED = re.compile(r"\d[.,\s'\u2019]\d")


def with_plain_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Respell columns of numbers with a decimal point and no thousands separators.

    A number that can be read in two ways changes only if the table shows its decimal mark.
    """
    punctuated = {
        name: list(filter(PUNCTUATED.search, cells[name].dropna().unique().tolist()))
        for name in cells
        if not ID_COLUMN.fullmatch(name)
    }
    marks = {name: _decimal_marks(texts) for name, texts in punctuated.items() if texts}
    in_table = set().union(*marks.values())
    plain = cells.copy()
    for name, in_column in marks.items():
        shown = in_column or in_table
        is_plain = shown == {"."} and all(map(NUMBER.fullmatch, punctuated[name]))
        if len(shown) <= 1 and not is_plain:
            plain[name] = on_distinct(partial(_respelled, decimal="".join(shown)), cells[name])
    return plain


def _decimal_marks(texts: list[str]) -> set[str]:
    return {mark for mark, sign in SHOWS_DECIMAL.items() if any(map(sign.fullmatch, texts))}


def _respelled(column: pd.Series, decimal: str) -> pd.Series:
    """With no `decimal` mark known, only spaces and apostrophes are taken to part thousands."""
    thousands = rf"[\s'\u2019{OTHER_MARK.get(decimal, '')}]"
    fraction = rf"([{decimal}]\d+)?" if decimal else ""
    number = rf"[+-]?([1-9]\d{{0,2}}({thousands}\d{{3}})+|\d+){fraction}([eE][+-]?\d+)?"
    is_number = column.str.fullmatch(number)
    if column[~is_number].str.contains(r"\d").any():
        return column  # Free text, such as the lists "1,2" and "1,2,3".
    plain = column[is_number].str.replace(thousands, "", regex=True).str.replace(",", ".")
    return column.mask(is_number, plain)
