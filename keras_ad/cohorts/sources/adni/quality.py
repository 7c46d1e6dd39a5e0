"""The MRI core's verdicts on each series."""

import pandas as pd

from keras_ad.cohorts.sources.ida.codes import numbers_in
from keras_ad.cohorts.sources.ida.delivery import Delivery
from keras_ad.cohorts.sources.ida.forms import Form

MRIPROT = Form("MRIPROT", ("loniuid pass",), text=("loniuid", "pass"), by_person=False)
MAYO = Form(
    "MAYOADIRL_MRI_IMAGEQC",
    ("loni_image series_quality",),
    text=("loni_image", "series_quality", "series_selected"),
    by_person=False,
)
# All_Images leaves the series to this file.
IDA_MANIFEST = Form(
    "Manifest", ("image_id series_id",), text=("image_id", "series_id"), by_person=False
)
REJECTED_GRADE = 4


def with_series_numbers(series: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    manifest = delivery.tables[IDA_MANIFEST]
    numbers = _first_by(manifest["image_id"], numbers_in(manifest["series_id"]))
    known = series["series_number"].fillna(series["image_number"].map(numbers))
    return series.assign(series_number=known.astype(float))


def with_quality(series: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    """Add `grade` (1 is best), `selected`, and for a series that failed, why."""
    mayo, mriprot = delivery.tables[MAYO], delivery.tables[MRIPROT]
    image = series["image_number"]
    grade = image.map(_first_by(mayo["loni_image"], numbers_in(mayo["series_quality"])))
    selected = image.map(_first_by(mayo["loni_image"], _is_true(mayo["series_selected"])))
    passed = series["series_number"].map(_first_by(mriprot["loniuid"], _is_true(mriprot["pass"])))
    # The original is graded, and its processed copies are no better.
    rejected = grade == REJECTED_GRADE
    rejected |= series["series_number"].isin(series.loc[rejected, "series_number"].dropna())
    failed = pd.Series(index=series.index, dtype="str").case_when(
        [
            (passed == 0, "failed ADNI's quality check: PASS is 0"),
            (rejected, f"failed ADNI's quality check: series_quality is {REJECTED_GRADE}"),
        ]
    )
    return series.assign(grade=grade.astype(float), selected=selected == 1, failed=failed)


def _is_true(flags: pd.Series) -> pd.Series:
    return numbers_in(flags).fillna(
        flags.str.lower().map({"true": 1, "yes": 1, "false": 0, "no": 0})
    )


def _first_by(ids: pd.Series, values: pd.Series) -> pd.Series:
    return values.astype(float).groupby(numbers_in(ids)).first()
