"""BIDS: one T1w image for each session, with what the TSV files say about it."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.identity import cohort_by_id, person_key
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.bids.keys import with_keys
from keras_ad.cohorts.sources.bids.layout import NO_SESSION, Layout, take_layout
from keras_ad.cohorts.sources.bids.timing import with_ages, with_days, with_nearby_scores
from keras_ad.cohorts.sources.bids.tsv import read_tsvs
from keras_ad.cohorts.sources.bids.visits import visits_of, with_people
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.runs import first_runs
from keras_ad.cohorts.tables.table import is_table

SIDECAR = {"field_strength": "MagneticFieldStrength", "manufacturer": "Manufacturer"}
# Columns that serve only to join and to time the sessions.
SCAFFOLDING = ["dataset", "session", "person_key", "visit_key", "elapsed"]
SCAFFOLDING += ["acq_time", "examination_date", "date_of_birth", "source_session_id", "age_bl"]


def read(download: Download) -> Found | None:
    layout = take_layout(download)
    if layout is None:
        return None
    images, passed_over = _first_runs(layout.images)
    tsvs = read_tsvs(layout, images)
    visits = with_days(visits_of(images.join(_scanners(images["image"])), tsvs))
    visits = with_ages(with_people(with_nearby_scores(visits, download.max_gap_days), tsvs.people))
    names = _dataset_names(layout.datasets)
    rows = visits.assign(
        cohort=cohort_by_id(visits["subject"]).fillna(visits["dataset"].map(names)),
        scan=_scan_names(visits),
    )
    notes = tuple(_notes(layout, rows))
    excluded = pd.concat([passed_over, exclusions(_without_rows(layout, rows), "no T1w image")])
    rows = rows.drop(columns=SCAFFOLDING, errors="ignore").dropna(axis=1, how="all")
    return Found(rows, excluded=excluded, notes=notes)


def _scan_names(rows: pd.DataFrame) -> pd.Series:
    return (rows["subject"] + "_" + rows["session"]).str.rstrip("_")


def _first_runs(images: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    # Datasets stay apart here, so that an ID that two of them have is reported later.
    datasets = [rows for _, rows in images.groupby("dataset")] or [images]
    parts = [first_runs(rows.assign(scan=_scan_names(rows))) for rows in datasets]
    chosen, passed_over = map(pd.concat, zip(*parts, strict=True))
    return with_keys(chosen.drop(columns="scan")), passed_over


def _without_rows(layout: Layout, rows: pd.DataFrame) -> pd.DataFrame:
    """The people who have only other images, and whom no table lists."""
    people = with_keys(layout.folders.assign(session=NO_SESSION, scan=layout.folders["subject"]))
    # A public cohort's ID means one person in every dataset.
    public = person_key(rows["subject"])[cohort_by_id(rows["subject"]).notna()]
    is_elsewhere = person_key(people["subject"]).isin(public)
    return people[~people["person_key"].isin(rows["person_key"]) & ~is_elsewhere]


def _scanners(images: pd.Series) -> pd.DataFrame:
    known = pd.DataFrame(map(_from_sidecar, images), images.index, list(SIDECAR), dtype="str")
    tesla = pd.to_numeric(known["field_strength"], errors="coerce")
    return known.assign(field_strength=tesla.round(1))


def _from_sidecar(image: str) -> dict[str, str]:
    """It is optional, so a broken one is as good as none."""
    sidecar = Path(image.removesuffix(".gz").removesuffix(".nii") + ".json")
    try:
        fields = json.loads(sidecar.read_bytes())
        return {name: str(fields[key]) for name, key in SIDECAR.items() if fields.get(key)}
    except (OSError, ValueError, AttributeError):
        return {}


def _dataset_names(datasets: list[str]) -> dict[str, str]:
    """The folder's name; where two have the same, such as rawdata, the whole path."""
    names = pd.Series({at: Path(at).stem if is_table(at) else Path(at).name for at in datasets})
    return names.mask(names.duplicated(keep=False), names.index.to_series()).to_dict()


def _notes(layout: Layout, rows: pd.DataFrame) -> Iterator[str]:
    described = {*layout.participants.values(), *layout.sessions.values()}
    for dataset, own in rows.groupby("dataset"):
        yield f"Read {dataset} as BIDS. Sessions with a T1w image: {own['image'].count()}."
        if dataset not in described and cohort_by_id(own["subject"]).ne("OASIS-3").any():
            yield f"{dataset} has no participants.tsv."
