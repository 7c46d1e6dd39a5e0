"""The two studies, and how each spells a participant."""

from dataclasses import dataclass

import pandas as pd

from keras_ad.cohorts.tables.dates import Date


@dataclass(frozen=True)
class Study:
    name: str
    participant: str  # The ID in folders and image lists, with a group around the RID.
    any_id: str  # Also the IDs of phantoms and samples.
    date: Date

    def rids(self, ids: pd.Series) -> pd.Series:
        return ids.str.extract(f"(?i)^{self.participant}$", expand=False)


ADNI = Study("ADNI", r"\d{3}_S_0*([1-9]\d{0,4})", r"\d{3}_[A-Z]_\d{4,5}", Date())
# The folder 0151083 is a sample from another study.
AIBL = Study("AIBL", r"([1-9]\d{0,4})", r"\d+", Date(month_first=True))
