"""The scanner of an image, where its list does not say."""

import pandas as pd


def with_scanner(scans: pd.DataFrame, mrimeta: pd.DataFrame) -> pd.DataFrame:
    """From another copy of the series; the field strength also from the day's MRI session."""
    of_series = scans.groupby("series_number")[["field_strength", "manufacturer"]].first()
    scans = scans.fillna(of_series.reindex(scans["series_number"]).set_axis(scans.index))
    of_day = scans[["subject", "day"]].merge(_sessions(mrimeta), how="left").set_axis(scans.index)
    return scans.fillna({"field_strength": of_day["field_strength"]})


def _sessions(mrimeta: pd.DataFrame) -> pd.DataFrame:
    """Without the days on which a person lay in both scanners."""
    three = mrimeta["file"].str.extract(r"(?i)mri(3?)meta[^/\\]*$", expand=False)
    tesla = three.map({"": "1.5", "3": "3"}).astype("str")
    sessions = mrimeta[["subject", "day"]].assign(field_strength=tesla).dropna().drop_duplicates()
    return sessions.drop_duplicates(["subject", "day"], keep=False)
