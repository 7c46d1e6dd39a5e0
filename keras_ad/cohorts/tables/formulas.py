"""Keeping text from running as a formula when our CSV is opened in a spreadsheet."""

import re

from keras_ad.cohorts.tables.numbers import NUMBER

# A spreadsheet runs such a cell unless an apostrophe leads it. Text that already has the
# apostrophe gets one more, so that the reader can always take one off.
FORMULA = re.compile(r"'*\s*[=+\-@]")


def guarded(cell: object) -> object:
    runs = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def unguarded(cell: str) -> str:
    text = cell.strip()
    return text[1:].strip() if text.startswith("'") and FORMULA.match(text) else text
