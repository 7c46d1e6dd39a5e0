"""OASIS-1: the cross-sectional table, and the tree that the discs unpack to."""

from fnmatch import fnmatch

import pandas as pd

from keras_ad.cohorts.cells import Quantity
from keras_ad.cohorts.columns import KINDS, VOLUME_LIMITS
from keras_ad.cohorts.faults import FAULTS
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.tables import Table, read_table
from keras_ad.errors import InputError

COHORT = "OASIS-1"
MM3_PER_CM3 = 1000
# OASIS-2 has the same measures, but no column that is called just ID.
SIGNATURE = ("id", "m/f")
SCAN_ID = r"^(OAS1_\d{4})_MR\d$"
NATIVE_AVERAGE = "OAS1_*_sbj_111.hdr"
ATLAS_BRAIN = "OAS1_*_t88_masked_gfc.hdr"

_ICV = VOLUME_LIMITS["icv"]
TABLE_KINDS = {
    **{name: KINDS[name] for name in ("age", "mmse", "cdr")},
    "m/f": KINDS["sex"],
    "etiv": Quantity(_ICV.lowest / MM3_PER_CM3, _ICV.highest / MM3_PER_CM3, "cm3"),
    "nwbv": Quantity(0.4, 1, "a fraction of eTIV"),
    "educ": Quantity(0, 30, "a level of education"),
    "delay": KINDS["day"],
}


def read(download: Download) -> Found | None:
    wanted = ATLAS_BRAIN if download.aligned else NATIVE_AVERAGE
    images = tuple(scan for scan in download.scans() if fnmatch(scan, f"*/{wanted}"))
    download.take(images)
    paths = download.tables_with(*SIGNATURE)
    for path in sorted(paths, key=lambda path: path not in download.sources):
        table = read_table(path, *SIGNATURE)
        if table and table.cells["id"].str.upper().str.startswith("OAS1").any():
            download.take([path])
            notes = (f"Read {path} as the OASIS-1 table.",)
            return Found(_rows(table.named(TABLE_KINDS)), images, notes=notes)
    return Found(images=images) if images else None


def _rows(table: Table) -> pd.DataFrame:
    values = table.checked(TABLE_KINDS)
    scan = values["id"].str.upper()
    subject = scan.str.extract(SCAN_ID, expand=False)
    problems = [
        f"{place}, column {table.headings['id']}: cannot be {text!r}. "
        "Write an ID such as OAS1_0001_MR1, or remove the row."
        for place, text in values.loc[subject.isna(), "id"].fillna("").items()
    ]
    if problems:
        raise InputError(*problems)
    values = values.reindex(columns=[*TABLE_KINDS, FAULTS])
    icv = (values["etiv"] * MM3_PER_CM3).round()
    return pd.DataFrame(
        {
            "subject": subject,
            "cohort": COHORT,
            "scan": scan,
            "day": values["delay"].mask(scan.str.endswith("_MR1"), 0),
            "age": values["age"],
            "sex": values["m/f"],
            "mmse": values["mmse"],
            "cdr": values["cdr"],
            "education": values["educ"],
            "icv": icv,
            "whole_brain": (icv * values["nwbv"]).round(),
            "volumes_source": pd.Series("OASIS eTIV and nWBV", values.index).where(icv.notna()),
            FAULTS: values[FAULTS],
        }
    )
