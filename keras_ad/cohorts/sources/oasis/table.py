"""The table of OASIS-1 or OASIS-2, as published or as it has been passed on."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import KINDS, PATHS, VOLUME_LIMITS
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources.copies import merged_copies
from keras_ad.cohorts.sources.derived import without_impossible
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.tables.cells import Quantity
from keras_ad.cohorts.tables.table import Table, read_table
from keras_ad.errors import InputError

MM3_PER_CM3 = 1000
SIGNATURES = (("m/f",), ("nwbv", "cdr"), ("sex", "age", "cdr"), ("gender", "age", "cdr"))
OTHER_NAMES = {
    "m/f": "sex",
    "gender": "sex",
    "delay": "day",
    "mr_delay": "day",
    "educ": "education",
}
ID = r"^(?P<subject>OAS(?P<release>[12])_\d{4,})(?:_MR(?P<visit>\d))?$"
NEEDED = {"age": "Age", "sex": "M/F", "mmse": "MMSE", "cdr": "CDR"}
# Row numbers from R and pandas; a hand that is always R; ASF, which is a constant over eTIV.
USELESS = re.compile(r"x1?|v1|index|rownames|hand|asf")
NO_ROWS = "no rows under the header. Copy the table again."
NO_IDS = (
    "has OASIS's measures but no IDs such as OAS2_0001_MR1, so one person's visits could land on "
    "both sides of a split. Use the original table."
)

_ICV = VOLUME_LIMITS["icv"]
TABLE_KINDS = KINDS | {
    "etiv": Quantity(_ICV.lowest / MM3_PER_CM3, _ICV.highest / MM3_PER_CM3, "cm3"),
    "nwbv": Quantity(0.4, 1, "a fraction of eTIV"),
    "education": Quantity(0, 30, "a level, or years"),
    "ses": Quantity(0, 5, "a level"),
    "visit": Quantity(1, 9, "the number in the MRI ID", whole=True),
}


def take_tables(download: Download) -> Found:
    copies, problems = {}, Problems()
    for path, table in _candidates(download).items():
        with problems.caught():
            if ids := _id_columns(table):
                download.take([path])
                copies[path] = _values(table, ids)
            elif "nwbv" in table.cells and path in download.named_files():
                problems.append(f"{path}: {NO_ROWS if table.cells.empty else NO_IDS}")
    problems.raise_any()
    if not copies:
        return Found()
    used = {path: rows for path, rows in copies.items() if not _is_reliability(path, rows)}
    if not any(rows["cohort"].eq("OASIS-1").any() for rows in used.values()):
        used = copies
    rows = merged_copies(list(used.values()), "scan", TABLE_KINDS)
    notes = [note for path, copy in used.items() for note in _notes(path, copy)]
    notes += [f"Passed over {path}: it repeats the rescans." for path in copies if path not in used]
    return Found(_with_volumes(rows), notes=tuple(notes))


def _candidates(download: Download) -> dict[Path, Table]:
    signatures = {path: names for names in SIGNATURES for path in download.tables_with(*names)}
    tables = {path: read_table(path, *names) for path, names in sorted(signatures.items())}
    return {
        path: table.named([*OTHER_NAMES, *TABLE_KINDS])
        for path, table in tables.items()
        if table and not _is_derived(table)
    }


def _is_derived(table: Table) -> bool:
    """A manifest or a BIDS table may hold OASIS's people too, and has its own reader."""
    names = table.headings.keys()
    return bool(names & {"image", "participant_id"}) or ("subject" in names and "etiv" not in names)


def _id_columns(table: Table) -> list[str]:
    """Whatever they are called. The one that names the scan, and not only the person, is first."""
    spellings = (r"OAS[12]_\d+_MR\d", r"OAS[12]_\d+", r"OAS[12]_\w+")
    scans, people, spoiled = (
        [name for name, cells in table.cells.items() if cells.str.fullmatch(text, case=False).any()]
        for text in spellings
    )
    return list(dict.fromkeys(scans + people)) or spoiled


def _values(table: Table, id_columns: list[str]) -> pd.DataFrame:
    values = _renamed(table).checked(TABLE_KINDS)
    ids = [values[name].str.upper().str.extract(ID) for name in id_columns]
    subject = ids[0]["subject"]
    problems = [
        f"{place}, column {table.headings[name]}: cannot be {text!r}. Write this person's ID, "
        "spelled as in OAS1_0001_MR1 or OAS2_0001, or remove the row."
        for name, parts in zip(id_columns, ids, strict=True)
        for place, text in values.loc[parts["subject"] != subject, name].fillna("").items()
    ]
    if problems:
        raise InputError(*problems)

    given = values.reindex(columns=["visit", "day"])
    visit = ids[0]["visit"].astype(float).fillna(given["visit"]).fillna(1)
    unused = [*id_columns, *PATHS, *filter(USELESS.fullmatch, values.columns)]
    rows = values.drop(columns=unused, errors="ignore").assign(
        subject=subject,
        cohort="OASIS-" + ids[0]["release"],
        scan=subject + "_MR" + visit.astype(int).astype("str"),
        day=given["day"].mask(visit == 1, 0),
    )
    if "group" in rows:
        rows["group"] = rows["group"].str.capitalize()
    # OASIS-2's workbook has more digits than the CSV that was made from it.
    for name, digits in (("etiv", 0), ("nwbv", 3)):
        if name in rows:
            rows[name] = np.floor((rows[name] * 10**digits).round(6) + 0.5) / 10**digits
    return rows


def _renamed(table: Table) -> Table:
    for other, name in OTHER_NAMES.items():
        if name not in table.headings:
            table = table.renamed({other: name})
    return table


def _is_reliability(path: Path, rows: pd.DataFrame) -> bool:
    only_rescans = rows["scan"].str.fullmatch(r"OAS1_\d+_MR2").all()
    return only_rescans or "reliability" in path.name.lower()


def _notes(path: Path, rows: pd.DataFrame) -> Iterator[str]:
    cohorts = " and ".join(sorted(rows["cohort"].unique()))
    yield f"Read {path} as the table of {cohorts}."
    if absent := [heading for name, heading in NEEDED.items() if name not in rows]:
        yield f"{path.name} has no column {' or '.join(absent)}."


def _with_volumes(rows: pd.DataFrame) -> pd.DataFrame:
    if "etiv" not in rows:
        return rows
    icv = rows["etiv"] * MM3_PER_CM3
    rows = rows.drop(columns=["etiv", "nwbv"], errors="ignore").assign(
        icv=icv,
        whole_brain=(icv * rows.get("nwbv", np.nan)).round(),
        volumes_source=pd.Series("OASIS eTIV and nWBV", rows.index).where(icv.notna()),
    )
    return without_impossible(rows, "eTIV and nWBV")
