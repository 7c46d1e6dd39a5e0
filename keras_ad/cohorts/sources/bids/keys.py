"""What the rows of a dataset's folders and tables are matched by."""

import pandas as pd

from keras_ad.cohorts.identity import folded, person_key
from keras_ad.cohorts.tables.distinct import on_distinct


def with_keys(rows: pd.DataFrame) -> pd.DataFrame:
    """Letter case does not count, and Clinica's old ses-M00 is its new ses-M000."""
    person = rows["dataset"] + "/" + person_key(rows["subject"])
    visit = person + "/" + on_distinct(_unpadded, rows["session"]).astype("str")
    return rows.assign(person_key=person, visit_key=visit)


def _unpadded(sessions: pd.Series) -> pd.Series:
    return folded(sessions).str.replace(r"(?<!\d)0+(?=\d)", "", regex=True)
