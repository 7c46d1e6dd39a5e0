"""Which rows meet a user's condition."""

import operator
import re
from collections.abc import Iterable
from difflib import get_close_matches

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.identity import folded
from keras_ad.errors import InputError
from keras_ad.settings.conditions import Condition

_LIMITS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def column_called(name: str, rows: pd.DataFrame, setting: str) -> str:
    """The manifest's own spelling of a column that a setting names."""
    columns = _by_plain_name(rows)
    if _plain(name) not in columns:
        similar = get_close_matches(name, list(rows), n=1)
        remedy = f"did you mean {similar[0]}?" if similar else "change that setting."
        raise InputError(
            f"{setting} needs the column {name}, which the manifest lacks. Add it, or {remedy}"
        )
    return columns[_plain(name)]


def columns_called(names: Iterable[str], rows: pd.DataFrame) -> pd.DataFrame:
    """Under these names, however the manifest spells them. One that it lacks is all missing."""
    columns = _by_plain_name(rows)
    found = {name: rows.get(columns.get(_plain(name)), float("nan")) for name in names}
    return pd.DataFrame(found, rows.index)


def meets(rows: pd.DataFrame, condition: Condition, setting: str) -> pd.Series:
    """An empty cell meets only a condition with !=."""
    column = column_called(condition.column, rows, setting)
    cells = rows[column]
    numbers = pd.to_numeric(cells, errors="coerce")
    if condition.is_a_limit:
        if not (words := cells[cells.notna() & numbers.isna()]).empty:
            raise InputError(
                f"{setting} has {condition}, but the column {column} holds {words.iloc[0]!r}. "
                "Write numbers there, or compare with = or !=."
            )
        return _LIMITS[condition.sign](numbers, float(condition.values[0]))

    wanted = pd.Series(condition.values, dtype="str")
    if column in KINDS:
        wanted = KINDS[column].parse(wanted)
        if wanted.isna().any():
            raise InputError(f"{setting} has {condition}. Write {KINDS[column].expected}.")
    same = folded(cells.astype("str")).isin(folded(wanted.astype("str")))
    same |= numbers.isin(pd.to_numeric(wanted, errors="coerce").dropna())
    return same if condition.sign == "=" else ~same


def _by_plain_name(rows: pd.DataFrame) -> dict[str, str]:
    return {_plain(column): column for column in reversed(rows.columns)}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())
