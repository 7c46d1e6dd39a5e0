"""Dates as tables spell them, in days since 1970. Day and month are never guessed."""

from dataclasses import dataclass

import pandas as pd

EPOCH = pd.Timestamp("1970-01-01")
DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class Date:
    month_first: bool = False
    """The source is documented to write 03/04/2008 for 4 March. The column may show otherwise."""

    expected = "a date such as 2008-03-04, which cannot be read in two ways"

    def parse(self, text: pd.Series) -> pd.Series:
        iso = days(text.str[:10], "%Y-%m-%d")
        by_month, by_day = days(text, "%m/%d/%Y"), days(text, "%d/%m/%Y")
        shows_month = (by_month.notna() & by_day.isna()).any()
        shows_day = (by_day.notna() & by_month.isna()).any()
        if shows_month != shows_day:
            return iso.fillna(by_month if shows_month else by_day)
        if self.month_first and not shows_day:
            return iso.fillna(by_month)
        return iso.fillna(by_month.where(by_month == by_day))


def days(text: pd.Series, spelling: str) -> pd.Series:
    """NaN for text that is not spelled so."""
    return (pd.to_datetime(text, format=spelling, errors="coerce") - EPOCH).dt.days.astype(float)
