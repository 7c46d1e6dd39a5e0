"""OASIS's releases come from one centre, and share people under unrelated IDs."""

import pandas as pd

from keras_ad.cohorts.identity import oasis_release


def overlap_warning(rows: pd.DataFrame) -> str | None:
    releases = sorted(oasis_release(rows).dropna().unique())
    if len(releases) < 2:
        return None
    return (
        f"{' and '.join(releases)} share people under different IDs, so one person can be on "
        "both sides of a split."
    )
