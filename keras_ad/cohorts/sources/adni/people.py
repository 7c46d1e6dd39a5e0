"""ADNI's participants: their IDs, sex, education, APOE, and age at the scan."""

from collections.abc import Callable

import pandas as pd

from keras_ad.cohorts.sources.adni.forms import ADNIMERGE
from keras_ad.cohorts.sources.ida.delivery import Delivery
from keras_ad.cohorts.sources.ida.forms import APOERES, PTDEMOG
from keras_ad.cohorts.sources.ida.people import age_from_birth, demographics, genotypes
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.nearest import with_person


def naming(delivery: Delivery) -> Callable[[pd.Series], pd.Series]:
    """From RIDs to PTIDs. Old tables have only the RID: if all are old, 295 is `ADNI_295`."""
    pairs = [delivery.series[["subject", "id"]].rename(columns={"id": "ptid"})]
    pairs += [rows[["subject", "ptid"]] for rows in delivery.tables.values()]
    ptids = pd.concat(pairs).groupby("subject")["ptid"].first()
    return lambda rids: rids.map(ptids).astype("str").fillna("ADNI_" + rids)


def with_people(scans: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    tables = delivery.tables
    # The later of these wins.
    scans = with_person(scans, _at_baseline(tables[ADNIMERGE]))
    scans = with_person(scans, demographics(tables[PTDEMOG]))
    scans = with_person(scans, genotypes(tables[APOERES]))
    since_baseline = scans["baseline_age"] + (scans["day"] - scans["baseline"]) / DAYS_PER_YEAR
    return scans.assign(age=since_baseline.fillna(age_from_birth(scans)).fillna(scans["age"]))


def _at_baseline(merged: pd.DataFrame) -> pd.DataFrame:
    """AGE is the same in all of a person's rows: the age at baseline."""
    # A wrong score at one visit must not stop the person's other visits.
    about_person = merged[FAULTS].str.contains(r"(?i)column (?:age|pt\w+|apoe4|examdate_bl):")
    return merged[["subject"]].assign(
        baseline_age=merged["age"],
        baseline=merged["examdate_bl"].fillna(merged["day"].where(merged["viscode"] == "bl")),
        sex=merged["ptgender"],
        education=merged["pteducat"],
        # The number of e4 alleles tells the genotype only if it is two.
        apoe=merged["apoe4"].map({"2": "4/4"}).astype("str"),
        **{FAULTS: merged[FAULTS].where(about_person)},
    )
