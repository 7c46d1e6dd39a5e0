"""The kinds of cell that are peculiar to these tables."""

import calendar
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from keras_ad.cohorts.columns import KINDS

# Not collected, and confirmed missing.
MISSING = tuple(f"{code}{zeros}" for code in ("-4", "-1") for zeros in ("", ".0", ".00"))
_MONTHS = {name.lower(): str(number) for number, name in enumerate(calendar.month_abbr) if name}


@dataclass(frozen=True)
class Code:
    """Each meaning with its codes, and with the labels that R's ADNIMERGE2 puts in their place."""

    codes: Mapping[str, tuple[str, ...]]

    @property
    def expected(self) -> str:
        return "one of " + ", ".join(code for codes in self.codes.values() for code in codes)

    def parse(self, text: pd.Series) -> pd.Series:
        meanings = {code.lower(): word for word, codes in self.codes.items() for code in codes}
        plain = text.str.lower().str.replace(r"\.0+$", "", regex=True)
        return plain.map(meanings).astype("str")


class Birth:
    """As `1938-03`, or as `1938` where the month is withheld."""

    expected = "a month and year such as 03/1938, or a year"
    # After the first, these are what a spreadsheet makes of it.
    _SPELLINGS = (
        r"[-/]*(?:(?P<month>\d\d?)/)?(?P<year>19\d\d)(?:\.0)?",
        r"(?P<year>19\d\d)-(?P<month>\d\d)(?:-\d\d.*)?",
        r"(?P<month>\d\d?)/0?1/(?:19)?(?P<year>\d\d)",
        r"0?1[/.](?P<month>\d\d?)[/.](?:19)?(?P<year>\d\d)",
        r"(?:0?1[- ])?(?P<month>[a-z]{3})[- ](?:19)?(?P<year>\d\d)",
    )

    def parse(self, text: pd.Series) -> pd.Series:
        births = pd.Series(index=text.index, dtype="str")
        for spelling in self._SPELLINGS:
            parts = text.str.lower().str.extract(f"^{spelling}$")
            year, month = "19" + parts["year"].str[-2:], parts["month"].replace(_MONTHS)
            possible = month.isna() | pd.to_numeric(month, errors="coerce").between(1, 12)
            births = births.fillna((year + "-" + month.str.zfill(2)).fillna(year).where(possible))
        return births


class Genotype:
    """A spreadsheet makes a date of `3/4`. The alleles have no order, so nothing is guessed."""

    expected = KINDS["apoe"].expected
    _AS_DATE = (
        r"0?([234])[-. ]+(feb|mar|apr)",
        r"(feb|mar|apr)[-. ]+0?([234])",
        r"20\d\d-0([234])-0([234])(?: 00:00:00)?",
        r"0?([234])[/.]0?([234])[/.](?:20)?\d\d",
    )

    def parse(self, text: pd.Series) -> pd.Series:
        for spelling in self._AS_DATE:
            alleles = text.str.lower().str.extract(f"^{spelling}$").replace(_MONTHS)
            text = (alleles[0] + "/" + alleles[1]).fillna(text)
        return KINDS["apoe"].parse(text)


def numbers_in(ids: pd.Series) -> pd.Series:
    """The number of an image or a series, with or without its `I` or `S`."""
    return ids.str.extract(r"^[IiSs]?(\d+)(?:\.0)?$", expand=False).astype(float)


def phases_in(text: pd.Series) -> pd.Series:
    return text.str.upper().str.replace(" ", "").mask(text.isin(MISSING))
