"""Impossible values wait beside their rows, and stop the work only if those rows are used."""

import pandas as pd

# A column of messages, one a line. No table can have this name, since names are in lower case.
FAULTS = "FAULTS"


def faults_of(rows: pd.DataFrame) -> pd.Series:
    return rows.reindex(columns=[FAULTS])[FAULTS].astype("str")


def combined(first: pd.Series, second: pd.Series) -> pd.Series:
    """Both columns' messages, row by row."""
    first, second = first.astype("str"), second.astype("str").set_axis(first.index)
    return (first + "\n" + second).fillna(first).where(first.notna(), second)


def with_faults(rows: pd.DataFrame, messages: pd.Series) -> pd.DataFrame:
    """`messages` has an entry for each of the rows, in their order."""
    return rows.assign(**{FAULTS: combined(faults_of(rows), messages)})


def faults_by(rows: pd.DataFrame, key: str) -> pd.Series:
    return rows.dropna(subset=FAULTS).groupby(key)[FAULTS].agg("\n".join)


def fault_list(rows: pd.DataFrame) -> pd.DataFrame:
    """`subject, scan, problem`, with each message once."""
    faulty = rows[["subject", "scan"]].assign(problem=faults_of(rows)).dropna(subset="problem")
    listed = faulty.assign(problem=faulty["problem"].str.split("\n")).explode("problem")
    return listed.drop_duplicates("problem")
