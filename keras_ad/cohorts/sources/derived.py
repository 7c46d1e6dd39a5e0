"""A value that is worked out from possible cells can still be impossible."""

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.tables.faults import FAULTS, combined, faults_of


def without_impossible(rows: pd.DataFrame, column: str, origin: str) -> pd.DataFrame:
    """Empty the column where it is outside the manifest's limits, and say so in `FAULTS`."""
    text, kind = rows[column].astype("str"), KINDS[column]
    impossible = text.notna() & kind.parse(text).isna()
    messages = (
        pd.Series(rows.index, rows.index, dtype="str")
        + f": {origin} make {column} "
        + text
        + f". Correct them: it must be {kind.expected}."
    )
    faults = combined(faults_of(rows), messages.where(impossible))
    return rows.assign(**{column: rows[column].mask(impossible), FAULTS: faults})
