"""Image lists: MPRAGEMETA, MRILIST, All_Images, MRIQC, and the CSV of a collection or a search."""

from collections.abc import Set
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.ida.codes import MISSING, numbers_in, phases_in
from keras_ad.cohorts.sources.ida.sorting import Sheet, download_date
from keras_ad.cohorts.tables.dates import Date
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import Table, read_table
from keras_ad.errors import InputError

# Each fact, with the names that the lists have for it.
_NEEDED = {
    "id": ("subject_id", "participant_id", "subject"),
    "image": ("imageuid", "image_id", "image_data_id"),
    "day": ("scandate", "image_date", "study_date", "acq_date"),
    "description": ("sequence", "image_description", "series_description", "description"),
}
_OPTIONAL = {
    "series": ("series_id", "loniseries"),
    "visit": ("visit", "image_visit", "viscode2"),
    "phase": ("phase",),
    "tesla": ("magstrength", "magnetic_field_strength"),
    "manufacturer": ("scanner_manufacturer", "manufacturer"),
    "protocol": ("imaging_protocol",),
    "age": ("age",),
    "sex": ("sex",),
}
# The archive's own exports put the month first. MRIQC's StudyDate, in one word, is not of them.
_MONTH_FIRST = {"acq_date", "study_date"}


def find_lists(download: Download) -> list[Sheet]:
    """Newest first. Each may list other images, so none replaces another."""
    paths = dict.fromkeys(path for name in _NEEDED["image"] for path in download.tables_with(name))
    return [
        Sheet(path, header, ())
        for path in sorted(paths, key=download_date, reverse=True)
        if (header := next(filter(_is_list, download.headers(path)), None))
    ]


def read_list(path: Path, header: Set[str]) -> pd.DataFrame:
    spelled = {
        fact: next(filter(header.__contains__, names))
        for fact, names in (_NEEDED | _OPTIONAL).items()
        if not header.isdisjoint(names)
    }
    table = read_table(path, *spelled.values(), only=())
    if table is None:
        raise InputError(f"{path}: the header cannot be read. Download the list again.")
    cells = table.cells.rename(columns={name: fact for fact, name in spelled.items()})
    headings = {fact: table.headings[name] for fact, name in spelled.items()}
    return _rows(Table(cells, headings), Date(month_first=not _MONTH_FIRST.isdisjoint(header)))


def no_list() -> pd.DataFrame:
    return _rows(Table(pd.DataFrame(), {}), Date())


def _is_list(header: Set[str]) -> bool:
    """A table with paths in a column called image is a manifest, whatever else it has."""
    return "image" not in header and all(header & set(names) for names in _NEEDED.values())


def _rows(table: Table, date: Date) -> pd.DataFrame:
    cells = table.cells.reindex(columns=[*_NEEDED, *_OPTIONAL]).astype("str")
    # The archive's own codes for a sex and an age that it does not know.
    cells = cells.assign(
        sex=cells["sex"].mask(cells["sex"].isin(["X", "U"])),
        age=cells["age"].mask(cells["age"].isin(["0", "0.0"])),
    )
    kinds = {"day": date, "age": KINDS["age"], "sex": KINDS["sex"]}
    rows = Table(cells, table.headings).checked(kinds, MISSING).dropna(subset="id")
    tesla = rows["tesla"].fillna(_setting(rows["protocol"], "Field Strength"))
    return rows[["description", "day", "visit", "age", "sex", FAULTS]].assign(
        id=rows["id"].str.upper(),
        image_number=numbers_in(rows["image"]),
        series_number=numbers_in(rows["series"]),
        phase=phases_in(rows["phase"]),
        field_strength=_nominal(tesla),
        manufacturer=rows["manufacturer"].fillna(_setting(rows["protocol"], "Manufacturer")),
    )


def _setting(protocols: pd.Series, name: str) -> pd.Series:
    return protocols.str.extract(rf"{name}=([^;]+)", expand=False)


def _nominal(tesla: pd.Series) -> pd.Series:
    """Scanners report 1.494 and 2.89."""
    measured = tesla.str.extract(r"^(\d+(?:\.\d+)?)", expand=False).astype(float)
    return (measured * 2).round().map({3: "1.5", 6: "3"}).astype("str")
