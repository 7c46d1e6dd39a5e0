"""The TSV files of all datasets, as three tables. There may be tens of thousands of files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import PATHS
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources.bids.clinica import manifest_values
from keras_ad.cohorts.sources.bids.keys import with_keys
from keras_ad.cohorts.sources.bids.layout import NO_SESSION, SCANS, Layout
from keras_ad.cohorts.tables.dates import Date
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import Record, Table, as_table, read_records
from keras_ad.errors import InputError

# These come from the folders, whatever a table says.
NOT_FROM_TABLES = ["participant_id", "session_id", "cohort", "scan", *PATHS]


@dataclass(frozen=True)
class Tsvs:
    people: pd.DataFrame
    sessions: list[pd.DataFrame]  # The one that is trusted most comes first.
    acquired: pd.DataFrame  # acq_time and FAULTS, by image


def read_tsvs(layout: Layout, images: pd.DataFrame) -> Tsvs:
    problems = Problems()
    table, files = _stacked(layout.participants, "participant_id", problems)
    table = Table(_with_levels(table.cells, files), table.headings)
    subjects = _labels(table, "participant_id", "sub-", problems)
    listed = _rows(table, files.map(layout.participants), subjects)

    table, files = _stacked(layout.sessions, "session_id", problems)
    _labels(table, "session_id", "ses-", problems)
    subjects = files.str.extract(r"/(sub-[^/]+)/[^/]+$", expand=False)
    sessions = _rows(table, files.map(layout.sessions), subjects)

    acquired = _acquisition_times(layout, _unordered(images, sessions))
    problems += _duplicates(listed) + _duplicates(sessions)
    problems.raise_any()
    # Clinica's merged tables, and some participants.tsv, have a row for each session.
    per_session = listed["session"] != NO_SESSION
    return Tsvs(listed[~per_session], [sessions, listed[per_session]], acquired)


def _stacked(files: Mapping[str, str], key: str, problems: Problems) -> tuple[Table, pd.Series]:
    """All the files as one table, and each row's file."""
    records: dict[str, Record] = {}
    headings, origins = {key: key}, []
    for file in files:
        with problems.caught():
            if (found := read_records(Path(file), key)) is None:
                raise InputError(f"{file}: no column called {key}, which BIDS requires. Add it.")
            records |= found[0]
            headings |= found[1]
            origins += [file] * len(found[0])
    table = as_table(records, headings)
    return table, pd.Series(origins, table.cells.index, dtype="str")


def _labels(table: Table, key: str, prefix: str, problems: Problems) -> pd.Series:
    empty = table.cells.index[table.cells[key].isna()]
    problems += [f"{place}, column {key}: empty. Write the ID." for place in empty]
    return _prefixed(table.cells[key], prefix)


def _prefixed(labels: pd.Series, prefix: str) -> pd.Series:
    return prefix + labels.astype("str").str.replace(f"(?i)^{prefix}", "", regex=True)


def _rows(table: Table, datasets: pd.Series, subjects: pd.Series) -> pd.DataFrame:
    sessions = _prefixed(table.cells.reindex(columns=["session_id"])["session_id"], "ses-")
    rows = manifest_values(table, subjects).drop(columns=NOT_FROM_TABLES, errors="ignore")
    rows = rows.assign(
        dataset=datasets.astype("str"), subject=subjects, session=sessions.fillna(NO_SESSION)
    )
    return with_keys(rows.dropna(subset="subject"))


def _duplicates(rows: pd.DataFrame) -> list[str]:
    repeated = rows[rows["visit_key"].duplicated()]
    names = repeated["session"].mask(repeated["session"] == NO_SESSION, repeated["subject"])
    return [
        f"{place}: {name} is a duplicate of an earlier row. Keep one row for it."
        for place, name in names.items()
    ]


def _with_levels(cells: pd.DataFrame, files: pd.Series) -> pd.DataFrame:
    """Numeric codes for sex and diagnosis become the words that participants.json gives them."""
    cells = cells.copy()
    for file in files.unique():
        for name, levels in _levels(Path(file).with_suffix(".json")).items():
            if name in cells.columns.intersection(["sex", "gender", "diagnosis"]):
                cells[name] = cells[name].mask(files == file, cells[name].replace(levels))
    return cells


def _levels(sidecar: Path) -> dict[str, dict[str, str]]:
    try:
        return {
            name.lower(): {
                code: str(level["Description"] if isinstance(level, dict) else level)
                for code, level in column["Levels"].items()
                if code.isdigit()
            }
            for name, column in json.loads(sidecar.read_bytes()).items()
            if isinstance(column, dict) and isinstance(column.get("Levels"), dict)
        }
    except (OSError, ValueError, AttributeError, KeyError):
        return {}


def _unordered(images: pd.DataFrame, sessions: pd.DataFrame) -> pd.DataFrame:
    """The images of people who have several, unless the sessions' tables date them all."""
    dates = sessions.reindex(columns=["acq_time", "examination_date"])
    undated = ~images["visit_key"].isin(sessions.loc[dates.notna().any(axis=1), "visit_key"])
    people = images["person_key"]
    return images[people.duplicated(keep=False) & people.isin(people[undated])]


def _acquisition_times(layout: Layout, images: pd.DataFrame) -> pd.DataFrame:
    people = set(zip(images["dataset"], images["subject"], strict=True))
    wanted = {
        file: dataset
        for file, dataset in layout.scans.items()
        if (match := SCANS.fullmatch(file)) and (dataset, match[2]) in people
    }
    # These files are optional, and there are other clocks: a malformed one stops nothing.
    table, files = _stacked(wanted, "filename", problems=Problems())
    paths = files.str.replace(r"[^/]+$", "", regex=True) + table.cells["filename"]
    is_chosen = paths.isin(images["image"]) & ~paths.duplicated()
    times = table.cells[is_chosen].reindex(columns=["acq_time"]).astype("str")
    rows = Table(times, table.headings).checked({"acq_time": Date()})
    return rows.set_axis(paths[is_chosen])[["acq_time", FAULTS]]
