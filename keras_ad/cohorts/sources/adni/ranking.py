"""Which of a visit's T1s is best. The order follows Clinica's adni-to-bids."""

import pandas as pd

from keras_ad.cohorts.tables.dates import EPOCH

# For a scan whose phase no table gives.
_ADNIGO_BEGAN = (pd.Timestamp("2010-01-01") - EPOCH).days
_ADNI3_BEGAN = (pd.Timestamp("2017-01-01") - EPOCH).days


def ranking(scans: pd.DataFrame) -> list[pd.Series]:
    phase, tesla = scans["phase"], scans["field_strength"]
    in_adni1 = (phase == "ADNI1") | (phase.isna() & (scans["day"] < _ADNIGO_BEGAN))
    since_adni3 = phase.isin(["ADNI3", "ADNI4"]) | (phase.isna() & (scans["day"] >= _ADNI3_BEGAN))
    original = ~scans["processed"]
    graded = original & (tesla != "1.5")
    return [
        tesla == in_adni1.map({True: "3", False: "1.5"}),
        _kind_since_adni3(scans).where(since_adni3, _kind_until_adni2(scans)),
        ~(graded & scans["selected"]),
        scans["grade"].where(graded),
        original & scans["repeat"],
    ]


def _kind_until_adni2(scans: pd.DataFrame) -> pd.Series:
    words, original = scans["words"], ~scans["processed"]
    return _first_true(
        words.str.endswith("_scaled"),
        words.str.endswith("_n3m"),
        original & ~scans["accelerated"] & ~scans["uncorrected"],
        words.str.contains("_scaled"),
        words.str.contains("_n3"),
        ~scans["uncorrected"],
    )


def _kind_since_adni3(scans: pd.DataFrame) -> pd.Series:
    corrected_original = ~scans["processed"] & ~scans["uncorrected"]
    return _first_true(corrected_original & scans["accelerated"], corrected_original)


def _first_true(*conditions: pd.Series) -> pd.Series:
    """The position of the first condition that holds, and one more if none does."""
    none = pd.Series(len(conditions), index=conditions[0].index)
    return none.case_when([(holds, position) for position, holds in enumerate(conditions)])
