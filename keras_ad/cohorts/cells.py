"""The kinds of cell in a table: each turns text into a value, or into NaN if it cannot be one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import pandas as pd


class Kind(Protocol):
    @property
    def expected(self) -> str:
        """What a cell must hold, to end the sentence "Write ..."."""

    def parse(self, text: pd.Series) -> pd.Series: ...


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
            _letters_and_digits(spelling): word
            for word, others in self.spellings.items()
            for spelling in (word, *others)
        }
        return text.map(_letters_and_digits, na_action="ignore").map(words).astype("str")


def _numbers(text: pd.Series) -> pd.Series:
    # `to_numeric` only finds the numbers: unlike `astype`, it can be off in the last digit.
    return text.where(pd.to_numeric(text, errors="coerce").notna()).astype(float)


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
