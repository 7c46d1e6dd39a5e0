"""What does not change between visits: sex, birth, education and APOE. And age, from birth."""

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR, EPOCH, days
from keras_ad.cohorts.tables.faults import FAULTS


def demographics(ptdemog: pd.DataFrame) -> pd.DataFrame:
    # PTDOBYY may be written as 1 January, which is not the month of birth.
    year = ptdemog["ptdobyy"].str[:4]
    month = ptdemog["ptdobmm"].astype("Int64").astype("str").str.zfill(2)
    birth = ptdemog["ptdob"].fillna(year + "-" + month).fillna(year)
    return ptdemog[["subject", FAULTS]].assign(
        sex=ptdemog["ptgender"],
        education=ptdemog["pteducat"],
        birthday=days(birth + "-15", "%Y-%m-%d"),
        birth_year=birth.str[:4].astype(float),
    )


def genotypes(apoeres: pd.DataFrame) -> pd.DataFrame:
    alleles = KINDS["apoe"].parse(apoeres["apgen1"] + "/" + apoeres["apgen2"])
    return apoeres[["subject", FAULTS]].assign(apoe=apoeres["genotype"].fillna(alleles))


def age_from_birth(scans: pd.DataFrame) -> pd.Series:
    """To the month if that is known, and otherwise the difference of the years."""
    year = (EPOCH + pd.to_timedelta(scans["day"], unit="D")).dt.year
    return ((scans["day"] - scans["birthday"]) / DAYS_PER_YEAR).fillna(year - scans["birth_year"])
