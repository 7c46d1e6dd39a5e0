"""Dates as tables spell them, in days since 1970. Day and month are never guessed."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from keras_ad.cohorts.tables.distinct import on_distinct

EPOCH = pd.Timestamp("1970-01-01")
DAYS_PER_YEAR = 365.25
YEARS = range(1800, 2100)
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAY_OR_TIME = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? |(,? +|[t:_])\d\d?[:_]\d\d([:_.+\sa-z-].*)?$"
)
# A spreadsheet counts days from here. Stata and R count from 1960 and 1970: leaving out the
# numbers below our own epoch keeps theirs from passing for dates of the 1940s.
SERIAL_ZERO = date(1899, 12, 30)
SERIALS = range(25_569, 73_000)
# So many dates do not all fall on the first twelve days of a month by chance.
ENOUGH_TO_SHOW_A_SWAP = 8
ISO, WITH_SLASHES = "0000-0-0", "0/0/0000"

TWO_WAYS = "Day and month can be read in two ways, and the column does not settle which. "
SWAPPED = (
    "A spreadsheet seems to have swapped day and month: it made dates only of the cells where "
    "both are 12 or less. Use the file as it was downloaded. "
)

Readings = dict[str, int]
"""The days that a cell may mean, by the order of its parts: "dmy", "mdy" or "ymd"."""


@dataclass(frozen=True)
class Date:
    month_first: bool = False
    """The source is documented to write 03/04/2008 for 4 March. The column may show otherwise."""

    expected = "a date that exists, with the year first as in 2008-03-24"

    def parse(self, text: pd.Series) -> pd.Series:
        return on_distinct(lambda cells: cells.map(self._judged(cells)[0]), text).astype(float)

    def doubts(self, text: pd.Series) -> pd.Series:
        """Why a cell that looks like a date is not taken as one."""
        return text.map(self._judged(text)[1])

    def _judged(self, text: pd.Series) -> tuple[dict[str, int], dict[str, str]]:
        """Each cell's day, or else the doubt about it. Only cells spelled alike show an order."""
        by_spelling: dict[str, dict[str, Readings]] = defaultdict(dict)
        for cell in text.dropna():
            bare = WEEKDAY_OR_TIME.sub("", cell.strip().lower())
            if readings := _readings(bare):
                by_spelling[_spelling(bare)][cell] = readings
        day_of, doubts = {}, dict.fromkeys(_swapped(by_spelling), SWAPPED)
        for spelling, cells in by_spelling.items():
            orders = set.intersection(*map(set, cells.values()))
            if self.month_first and spelling == WITH_SLASHES and "mdy" in orders:
                orders = {"mdy"}
            for cell, readings in cells.items():
                meant = {readings[order] for order in orders or readings}
                if len(meant) > 1:
                    doubts[cell] = TWO_WAYS
                elif cell not in doubts:
                    day_of[cell] = meant.pop()
        return day_of, doubts


def days(text: pd.Series, spelling: str) -> pd.Series:
    """NaN for text that is not spelled so."""
    return (pd.to_datetime(text, format=spelling, errors="coerce") - EPOCH).dt.days.astype(float)


def _spelling(text: str) -> str:
    return re.sub(r"\d+", lambda digits: "0000" if len(digits[0]) == 4 else "0", text)


def _readings(text: str) -> Readings:
    if re.fullmatch(r"\d{5}(\.\d+)?", text) and int(text[:5]) in SERIALS:
        return {"ymd": _since_epoch(SERIAL_ZERO + timedelta(int(text[:5])))}
    parts = _parts(text)
    readings = {}
    for order in _orders(text, parts):
        with suppress(ValueError, OverflowError):
            year, month, day = (parts[order.index(letter)] for letter in "ymd")
            readings[order] = _since_epoch(date(_year(year), _month(month), int(day)))
    return readings


def _parts(text: str) -> list[str]:
    if re.fullmatch(r"\d{8}", text):
        return [text[:4], text[4:6], text[6:]]
    return re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))


def _orders(text: str, parts: list[str]) -> tuple[str, ...]:
    if len(parts) != 3:
        return ()
    if len(parts[0]) == 4 and parts[0].isdigit():
        return ("ymd",)
    if re.fullmatch(r"\d\d-\d\d-\d\d", text):
        return ("dmy", "mdy", "ymd")
    return ("dmy", "mdy")


def _year(text: str) -> int:
    """Two digits mean the latest such year that is not in the future."""
    now = date.today().year
    year = now - (now - int(text)) % 100 if len(text) == 2 else int(text)
    if year not in YEARS:
        raise ValueError(text)
    return year


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [len(text) >= 3 and name.startswith(text) for name in MONTHS].index(True) + 1


def _since_epoch(day: date) -> int:
    return day.toordinal() - EPOCH.toordinal()


def _swapped(by_spelling: dict[str, dict[str, Readings]]) -> list[str]:
    """Opened in a country with the other order, 03/04 becomes a wrong date and 03/15 stays text."""
    made, left = by_spelling.get(ISO, {}), by_spelling.get(WITH_SLASHES, {})
    dates = [EPOCH.date() + timedelta(readings["ymd"]) for readings in made.values()]
    swapped = (
        len(set(dates)) >= ENOUGH_TO_SHOW_A_SWAP
        and all(day.day <= 12 for day in dates)
        and {len(readings) for readings in left.values()} == {1}
    )
    return list(made) if swapped else []
