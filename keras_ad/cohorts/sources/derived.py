"""A value that is worked out from possible cells can still be impossible."""

import pandas as pd

from keras_ad.cohorts.columns import AGE, VOLUME_LIMITS
from keras_ad.cohorts.tables.faults import with_faults

LIMITS = {"age": AGE, **VOLUME_LIMITS}


def without_impossible(rows: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Empty each age or volume that is outside the manifest's limits, and say so in `FAULTS`."""
    for name in filter(rows.__contains__, LIMITS):
        values, limits = rows[name], LIMITS[name]
        if (impossible := values.notna() & ~limits.allows(values)).any():
            messages = [
                f"{place}: {origin} make {name} {value:.10g}, but people have {limits.lowest:.10g} "
                f"to {limits.highest:.10g} ({limits.unit}). Correct them, or leave them out."
                for place, value in values.items()
            ]
            rows = with_faults(rows, pd.Series(messages, rows.index).where(impossible))
            rows[name] = values.mask(impossible)
    return rows
