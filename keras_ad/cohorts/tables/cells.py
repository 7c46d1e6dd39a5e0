"""The kinds of cell in a table: each turns text into a value, or into NaN if it cannot be one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import pandas as pd

from keras_ad.cohorts.tables.distinct import on_distinct


class Kind(Protocol):
    @property
    def expected(self) -> str:
        """What a cell must hold, to end the sentence "Write ..."."""

    def parse(self, text: pd.Series) -> pd.Series: ...


@runtime_checkable
class Doubting(Protocol):
    """A kind that can say more about a cell than what was expected."""

    def doubts(self, text: pd.Series) -> pd.Series: ...


@dataclass(frozen=True)
class Quantity:
    lowest: float
    highest: float
    unit: str
    whole: bool = False

    @property
    def expected(self) -> str:
        number = "a whole number" if self.whole else "a number"
        limits = f"from {self.lowest:.10g} to {self.highest:.10g}"
        return f"{number} {limits} ({self.unit}) without thousands separators"

    def allows(self, values: pd.Series) -> pd.Series:
        within = values.between(self.lowest, self.highest)
        return within & (values % 1 == 0) if self.whole else within

    def parse(self, text: pd.Series) -> pd.Series:
        values = _numbers(text)
        return values.where(self.allows(values))


@dataclass(frozen=True)
class Rating:
    steps: tuple[float, ...]

    @property
    def expected(self) -> str:
        return "one of " + ", ".join(f"{step:g}" for step in self.steps)

    def parse(self, text: pd.Series) -> pd.Series:
        values = _numbers(text)
        return values.where(values.isin(self.steps))


@dataclass(frozen=True)
class Choice:
    """One of a few words, each with its other spellings. Case and punctuation do not count."""

    spellings: Mapping[str, tuple[str, ...]]

    @property
    def expected(self) -> str:
        return "one of " + ", ".join(self.spellings)

    def parse(self, text: pd.Series) -> pd.Series:
        words = {
            letters_and_digits(spelling): word
            for word, others in self.spellings.items()
            for spelling in (word, *others)
        }
        plain = on_distinct(lambda cells: cells.map(letters_and_digits), text)
        return plain.map(words).astype("str")


def objections(kind: Kind, text: pd.Series, impossible: pd.Series) -> pd.Series:
    """What to tell the user about each `impossible` cell of the column."""
    cannot = "cannot be " + text[impossible].map(repr).astype("str") + ". "
    if isinstance(kind, Doubting) and impossible.any():
        doubts = kind.doubts(text)[impossible].astype("str")
        cannot = (text[impossible] + " is in doubt. " + doubts).fillna(cannot)
    return (cannot + f"Write {kind.expected}, or leave the cell empty.").reindex(text.index)


def _numbers(text: pd.Series) -> pd.Series:
    # `to_numeric` only finds the numbers: unlike `astype`, it can be off in the last digit.
    return text.where(pd.to_numeric(text, errors="coerce").notna()).astype(float)


def letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
