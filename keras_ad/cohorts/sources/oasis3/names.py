"""How OASIS-3 names people and sessions."""

import pandas as pd

PERSON = r"OAS3\d{4,}"


def scan_names(rows: pd.DataFrame, kind: str = "MR") -> pd.Series:
    """Such as OAS30001_MR_d0129, from `subject` and `day`."""
    return rows["subject"] + f"_{kind}_d" + rows["day"].map("{:04.0f}".format).astype("str")
