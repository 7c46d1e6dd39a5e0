"""A BIDS folder: one T1w image for each session, with what the TSV files say about it."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import KINDS, PATHS
from keras_ad.cohorts.identity import folded, natural_order
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.tables import Record, Table, as_table, read_records
from keras_ad.errors import InputError

# Anchored at the top, so that derivatives/ and sourcedata/ are never entered.
T1W_PATTERNS = ("sub-*/anat/sub-*_T1w.nii*", "sub-*/ses-*/anat/sub-*_T1w.nii*")
# BIDS has no standard for clinical columns. Those on the left are Clinica's, or common.
OTHER_NAMES = {"gender": "sex", "age_bl": "age", "mms": "mmse", "cdr_global": "cdr"}
TSV_KINDS = KINDS | {other: KINDS[name] for other, name in OTHER_NAMES.items()}
# What BIDS allows and the manifest does not: ages capped for privacy, and a third sex.
AGE_CAP = r"^(\d+)\+$"
OTHER_SEX = r"(?i)^o(ther)?$"
DAYS_PER_MONTH = 365.25 / 12
VISIT = ["subject", "session"]
NO_SESSION = ""


def read(download: Download) -> Found | None:
    parts = []
    for path in download.sources:
        if found := _dataset(path):
            download.take_under(path)
            parts.append(found)
    return Found.pooled(parts) if parts else None


def _dataset(path: Path) -> Found | None:
    participants = [file for file in [path / "participants.tsv"] if file.is_file()]
    images = _images(path)
    if not participants and images.empty:
        return None
    sessions = sorted(path.glob("sub-*/sub-*_sessions.tsv"))
    visits = _visits(images, _people(participants), _sessions(sessions))
    rows = visits.assign(
        cohort=path.name,
        scan=(visits["subject"] + "_" + visits["session"]).str.rstrip("_"),
        day=_days(visits),
    ).drop(columns="session")
    reasons = _unused(rows)
    return Found(
        rows[reasons.isna()].dropna(axis=1, how="all"),
        notes=(f"Read {path} as a BIDS folder.",),
        excluded=exclusions(rows, reasons).dropna(subset="reason"),
    )


def _images(root: Path) -> pd.DataFrame:
    files = [
        (file.relative_to(root).parts, str(file))
        for pattern in T1W_PATTERNS
        for file in root.glob(pattern)
        if file.name.endswith((".nii", ".nii.gz"))
    ]
    images = pd.DataFrame(
        [(parts[0], parts[1] if len(parts) == 4 else NO_SESSION, file) for parts, file in files],
        columns=[*VISIT, "image"],
        dtype="str",
    )
    return images.sort_values("image", key=natural_order)


def _people(files: list[Path]) -> pd.DataFrame:
    rows = _read(files, "participant_id", "sub-")
    return _unique(rows.rename(columns={"participant_id": "subject"}), ["subject"])


def _sessions(files: list[Path]) -> pd.DataFrame:
    rows = _read(files, "session_id", "ses-").rename(columns={"session_id": "session"})
    subjects = [Path(place).parent.name for place in rows.index]
    rows = rows.drop(columns="participant_id", errors="ignore")
    return _unique(rows.assign(subject=pd.array(subjects, dtype="str")), VISIT)


def _read(files: Iterable[Path], key: str, prefix: str) -> pd.DataFrame:
    """All the files as one table, under the manifest's column names."""
    records: dict[str, Record] = {}
    headings = {key: key}
    for file in files:
        found = read_records(file, key)
        if found is None:
            raise InputError(f"{file}: no column called {key}, which BIDS requires. Add it.")
        records |= found[0]
        headings |= found[1]
    rows = _values(as_table(records, headings))
    if rows[key].isna().any():
        empty = rows.index[rows[key].isna()]
        raise InputError(*(f"{at}, column {key}: empty. Write the ID." for at in empty))
    rows[key] = prefix + rows[key].str.replace(f"(?i)^{prefix}", "", regex=True)
    # These come from the folder itself.
    return rows.drop(columns=[*VISIT, "cohort", "scan", *PATHS], errors="ignore")


def _values(table: Table) -> pd.DataFrame:
    cells = table.cells.copy()
    for name in cells.columns.intersection(["age", "age_bl"]):
        cells[name] = cells[name].str.replace(AGE_CAP, r"\1", regex=True)
    for name in cells.columns.intersection(["sex", "gender"]):
        cells[name] = cells[name].mask(cells[name].str.match(OTHER_SEX))
    rows = Table(cells, table.headings).values(TSV_KINDS)
    for other in rows.columns.intersection(list(OTHER_NAMES)):
        name, values = OTHER_NAMES[other], rows.pop(other)
        rows[name] = rows[name].fillna(values) if name in rows else values
    return rows


def _unique(rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    repeated = rows.loc[rows[key].apply(folded).duplicated(), key[-1]]
    if not repeated.empty:
        raise InputError(
            *(
                f"{place}: {name} is a duplicate of an earlier row. Keep one row for it."
                for place, name in repeated.items()
            )
        )
    return rows


def _visits(images: pd.DataFrame, people: pd.DataFrame, sessions: pd.DataFrame) -> pd.DataFrame:
    """A row for each image, and for each session or person that has none."""
    visits = _joined(images, sessions.assign(_place=sessions.index), VISIT)
    visits = _joined(visits, people.assign(_place=people.index), ["subject"])
    places = visits["image"].fillna(visits.pop("_place"))
    return visits.fillna({"session": NO_SESSION}).set_axis(places.to_list())


def _joined(first: pd.DataFrame, second: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """All rows of both, matched whatever the letter case. Where both have a value, `first` wins."""
    left, right = (
        rows.assign(_key=folded(rows[key[0]] + "/" + rows[key[-1]])) for rows in (first, second)
    )
    both = left.merge(right, on="_key", how="outer", suffixes=("", "_second"))
    for name in first.columns.intersection(second.columns):
        both[name] = both[name].fillna(both.pop(f"{name}_second"))
    return both.drop(columns="_key")


def _days(visits: pd.DataFrame) -> pd.Series:
    """As given; else from the dates; else from a name such as ses-d0140 or ses-M012."""
    given = visits.reindex(columns=["day", "acq_time", "examination_date"])
    text = given["acq_time"].astype("str").fillna(given["examination_date"].astype("str"))
    dates = pd.to_datetime(text.str[:10], format="%Y-%m-%d", errors="coerce")
    in_name = visits["session"].str.extract(r"(?i)^ses-(?:d(\d+)|m(\d+))$").astype(float)
    candidates = (
        given["day"],
        (dates - dates.groupby(visits["subject"]).transform("min")).dt.days,
        in_name[0].fillna((in_name[1] * DAYS_PER_MONTH).round()),
    )
    days = given["day"]
    for candidate in reversed(candidates):
        # The clocks start on different days, so one of them has to time all of a person's visits.
        complete = candidate.notna().groupby(visits["subject"]).transform("all")
        days = candidate.where(complete, days)
    return days


def _unused(rows: pd.DataFrame) -> pd.Series:
    reasons = pd.Series(index=rows.index, dtype="str")
    if rows["image"].isna().all():
        return reasons  # Tables alone are a cohort too.
    names = rows["image"].str.rsplit("/", n=1).str[-1]
    repeats = rows["scan"].duplicated()
    reasons = reasons.mask(repeats, "not the session's first T1w image: " + names)
    return reasons.mask(rows["image"].isna(), "no T1w image")
