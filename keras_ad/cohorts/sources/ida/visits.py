"""Visits: their dates, and which rows of two tables are the same visit."""

from collections.abc import Iterable, Sequence

import pandas as pd

from keras_ad.cohorts.tables.nearest import with_nearest

# A visit's appointments are spread over weeks. The nearest follow-up is after three months.
USUAL_VISIT_DAYS = 45
LONGEST_VISIT_DAYS = 90


def with_visit_dates(rows: pd.DataFrame, calendars: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A row without a date gets that of its visit code, from the first table that has one."""
    day = rows["day"]
    for calendar in calendars:
        for code in ("viscode", "viscode2"):
            if day.hasnans and not calendar.empty:
                dates = calendar["day"].groupby(visit_keys(calendar, code)).agg(["min", "max"])
                # Codes such as uns1 can stand for several visits.
                one_visit = dates["max"] - dates["min"] <= LONGEST_VISIT_DAYS
                day = day.fillna(visit_keys(rows, code).map(dates.loc[one_visit, "min"]))
    return rows.assign(day=day.astype(float))


def visit_keys(rows: pd.DataFrame, code: str = "viscode") -> pd.Series:
    return rows["subject"] + "/" + rows[code].astype("str")


def apart_from(rows: pd.DataFrame, others: pd.DataFrame, days: float) -> pd.DataFrame:
    """The rows that have none of the person's `others` within so many days."""
    near = with_nearest(
        rows[["subject", "day"]], others[["subject", "day"]].assign(other=1), ["other"], days
    )
    return rows[near["other"].isna().to_numpy()]


def clinical_visits(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """`subject, day, viscode` of each dated visit, from the first table that has it."""
    columns = ["subject", "day", "viscode"]
    visits, *later = (
        table[columns].dropna(subset="day").drop_duplicates(["subject", "day"]) for table in tables
    )
    for rows in later:
        visits = pd.concat([visits, apart_from(rows, visits, LONGEST_VISIT_DAYS)])
    return visits


def visit_numbers(scans: pd.DataFrame) -> pd.Series:
    """Equal for the scans of one visit: those close in time, or a little less so under one name."""
    sessions = scans.groupby(["subject", "day"], as_index=False)["visit"].first()
    before = sessions.groupby("subject")[["day", "visit"]].shift()
    pause, same_name = sessions["day"] - before["day"], sessions["visit"] == before["visit"]
    continues = (pause <= USUAL_VISIT_DAYS) | (same_name & (pause <= LONGEST_VISIT_DAYS))
    numbers = sessions[["subject", "day"]].assign(number=(~continues).cumsum())
    return scans[["subject", "day"]].merge(numbers, how="left")["number"].set_axis(scans.index)
