"""When each session took place, and what follows from that: the age, and the nearest scores."""

import pandas as pd

from keras_ad.cohorts.columns import AGE, KINDS
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR
from keras_ad.cohorts.tables.distinct import on_distinct
from keras_ad.cohorts.tables.faults import FAULTS, with_faults
from keras_ad.cohorts.tables.nearest import with_nearest

DAYS_PER_MONTH = DAYS_PER_YEAR / 12
SCORES = (["mmse"], ["cdr"], ["cdr_sb"], ["faq"], ["diagnosis", "other_dementia"])


def with_days(visits: pd.DataFrame) -> pd.DataFrame:
    """`day` as given; else from dates; else from a name. `elapsed` counts from the baseline."""
    people, named = visits["person_key"], _days_in_names(visits)
    given = visits.reindex(columns=["day", "acq_time", "examination_date"]).astype(float)

    def since_baseline(days: pd.Series) -> pd.Series:
        """The first visit that is there may be ses-M024."""
        since_first = days - days.groupby(people).transform("min")
        start = named.where(since_first == 0).groupby(people).transform("min")
        return since_first + start.fillna(0)

    dated = [since_baseline(given[name]) for name in ("acq_time", "examination_date")]
    has_image = visits["image"].notna()
    counts = has_image | ~has_image.groupby(people).transform("any")
    day = given["day"]
    # The clocks start on different days, so one of them has to time all of a person's images.
    for clock in reversed([given["day"], *dated, named]):
        day = clock.where((clock.notna() | ~counts).groupby(people).transform("all"), day)
    return visits.assign(day=day, elapsed=since_baseline(day))


def with_ages(visits: pd.DataFrame) -> pd.DataFrame:
    """As the session has it; else from the date of birth; else from the age at baseline."""
    known = visits.reindex(
        columns=["age", "age_bl", "date_of_birth", "examination_date", "acq_time"]
    )
    known = known.astype(float)
    date = known["examination_date"].fillna(known["acq_time"])
    from_birth = ((date - known["date_of_birth"]) / DAYS_PER_YEAR).round(2)
    # Dates may have been moved back by a century, for privacy.
    from_birth = from_birth.where(AGE.allows(from_birth))
    later = (known["age_bl"] + visits["elapsed"] / DAYS_PER_YEAR).round(2)
    from_baseline = later.where(visits["elapsed"] > 0, known["age_bl"])
    from_baseline = from_baseline.where(AGE.allows(from_baseline))
    return visits.assign(age=known["age"].fillna(from_birth).fillna(from_baseline))


def with_nearby_scores(visits: pd.DataFrame, max_gap_days: int) -> pd.DataFrame:
    """An image from a session without a rating gets the nearest session's, and the gap."""
    rated = visits.assign(subject=visits["person_key"])
    for names in SCORES:
        names = [name for name in names if name in visits]
        lacking = visits["image"].notna() & visits[names].isna().all(axis=1)
        if not names or not lacking.any():
            continue
        scans = rated.loc[lacking, ["subject", "day"]]
        nearest = with_nearest(scans, rated, names, max_gap_days).reindex(visits.index)
        if (gap := nearest[f"{names[0]}_gap"]).notna().any():
            gaps = (
                {gap.name: gap.mask(visits[names].notna().any(axis=1), 0)}
                if gap.name in KINDS
                else {}
            )
            values = {name: visits[name].fillna(nearest[name]) for name in names}
            visits = visits.assign(**values, **gaps)
        visits = with_faults(visits, nearest[FAULTS])
    return visits


def _days_in_names(visits: pd.DataFrame) -> pd.Series:
    """Such as ses-d0140 or ses-M012. Clinica keeps OASIS-3's exact day in a column."""
    names = visits["session"]
    if "source_session_id" in visits:
        original = visits["source_session_id"].astype("str")
        names = original.where(original.str.fullmatch(r"(?:ses-)?d\d+"), names)
    spelling = r"(?i)^(?:ses-)?(?:d(\d+)|m(\d+))$"
    numbers = on_distinct(lambda name: name.str.extract(spelling).astype(float), names)
    return numbers[0].fillna((numbers[1] * DAYS_PER_MONTH).round())
