"""Folders of DICOM files: one T1 series for each visit, with what its header says."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import DEFAULTS, KINDS
from keras_ad.cohorts.disk.dicom_people import people, trusted_ids
from keras_ad.cohorts.disk.dicom_series import FIELDS, series_in
from keras_ad.cohorts.disk.folder_names import facts_table
from keras_ad.cohorts.disk.matching import (
    NobodyNamedError,
    listed,
    match_report,
    naming_parts,
    one_file_each,
    scans_named,
    shared_folder,
    with_files,
    without_image,
)
from keras_ad.cohorts.identity import folded
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.tables.cells import Quantity
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR, days

T1 = r"(?i)t1(?!\d)|mp[-_ ]?rage|spgr|bravo|tfl3d|(?<![a-z])(?:tfe|mpr)(?![a-z])"
NOT_T1 = (
    r"(?i)flair|dti|dwi|diff|bold|fmri|swi|asl|locali[sz]er|scout|survey|calib|mask|mp2rage"
    r"|(?<![a-z])(?:3d|s)?t2|(?:(?<![a-z])(?:pd|post|gd|gad|ce|km)|map|\+ ?c)(?![a-z])"
)
SECOND_CHOICE = r"(?i)repeat|rpt|_nd(?![a-z])"
LONGEST_T1_ECHO_MS = 10
VISIT = ["StudyInstanceUID", "StudyDate"]
FROM_HEADER = ["age", "sex", "field_strength", "manufacturer"]
# An anonymiser leaves an age of 0, or a birth in 1900.
AGE = Quantity(1, 105, "years")
GAUSS_PER_TESLA = 10_000


def add(files: Sequence[str], found: Found) -> Found:
    """The series go to the rows that lack an image or, if there are none, make their own."""
    series = _series(files)
    if not series["is_t1"].any():
        raise NobodyNamedError(
            f"{shared_folder(files)}: no DICOM series there is a T1 scan (found: "
            f"{listed(series['name'].unique().tolist()) or 'no readable image'}). If one is, "
            "write a table with its folder in a column called image."
        )
    summary = (
        f"Read {len(series)} DICOM series in {shared_folder(files)}: {series['is_t1'].sum()} T1."
    )
    found = replace(found, notes=(*found.notes, summary))
    if without_image(found.rows).empty:
        return Found.pooled([found, _on_their_own(series)])
    return _given_to_rows(series, found)


def _series(files: Sequence[str]) -> pd.DataFrame:
    """Indexed by what goes in the column image, the better T1 scans first."""
    folders = dict.fromkeys(Path(file).parent for file in files)
    headers = {str(at): header for folder in folders for at, header in series_in(folder).items()}
    series = pd.DataFrame(list(headers.values()), list(headers), columns=FIELDS, dtype="str")
    series = series.assign(**_values(series), **_kinds(series))
    folder_of = [at if Path(at) in folders else str(Path(at).parent) for at in headers]
    shared = os.path.commonpath(folders)
    facts = facts_table([folder.removeprefix(shared) for folder in folder_of], list(headers))
    series = series.join(facts).assign(folder=folder_of)
    return series.sort_values(["not_t1", "flat", "derived", "second_choice", "number"])


def _values(series: pd.DataFrame) -> dict[str, pd.Series]:
    day, born = (days(series[name], "%Y%m%d") for name in ("StudyDate", "PatientBirthDate"))
    stated = AGE.parse(series["PatientAge"].str.upper().str.removesuffix("Y"))
    computed = ((day - born) / DAYS_PER_YEAR).round(1)
    tesla = pd.to_numeric(series["MagneticFieldStrength"], errors="coerce")
    tesla = tesla.mask(tesla > 100, tesla / GAUSS_PER_TESLA).round(1)
    return {
        "day": day,
        "age": stated.fillna(computed.where(AGE.allows(computed))),
        "sex": KINDS["sex"].parse(series["PatientSex"]),
        "field_strength": tesla.map("{:g}".format, na_action="ignore").astype("str"),
        "manufacturer": series["Manufacturer"].where(series["Manufacturer"] != ""),
    }


def _kinds(series: pd.DataFrame) -> dict[str, pd.Series]:
    name = series["SeriesDescription"].mask(
        series["SeriesDescription"] == "", series["ProtocolName"]
    )
    echo_ms = pd.to_numeric(series["EchoTime"], errors="coerce")
    is_3d = series["MRAcquisitionType"] == "3D"
    ruled_out = (
        ~series["Modality"].isin(["MR", ""])
        | name.str.contains(NOT_T1)
        | series["ImageType"].str.contains("LOCALIZER|PHASE|PROJECTION")
        | ~folded(series["ContrastBolusAgent"]).isin(["", "no", "none"])
    )
    named_t1 = name.str.contains(T1)
    # An anonymiser may have emptied the names. QC then fails a scan of another contrast.
    could_be = (is_3d & (echo_ms < LONGEST_T1_ECHO_MS)) | ((name == "") & echo_ms.isna())
    return {
        "name": name.mask(name == "", "no name"),
        "is_t1": (named_t1 | could_be) & ~ruled_out,
        "not_t1": ~named_t1,
        "flat": series["MRAcquisitionType"] == "2D",
        "derived": series["ImageType"].str.contains("DERIVED"),
        "second_choice": name.str.contains(SECOND_CHOICE),
        "number": pd.to_numeric(series["SeriesNumber"], errors="coerce"),
    }


def _on_their_own(series: pd.DataFrame) -> Found:
    subjects, notes = people(series)
    series = series.assign(subject=subjects).sort_values("is_t1", ascending=False, kind="stable")
    visit = series.groupby(["subject", *VISIT])
    series = series.assign(place=visit.cumcount(), has_t1=visit["is_t1"].transform("any"))
    series["scan"] = _visit_names(series)
    chosen = series[series["is_t1"] & (series["place"] == 0)]
    rows = chosen[["subject", "scan", "day", *FROM_HEADER, "cdr", "diagnosis"]]
    rows = rows.dropna(axis="columns", how="all").assign(
        cohort=DEFAULTS["cohort"], image=chosen.index
    )
    others = series[series["is_t1"] & (series["place"] > 0)]
    lacking = series[~series["has_t1"] & (series["place"] == 0)]
    excluded = [
        exclusions(others, "another T1 series of the visit is used: not " + others["name"]),
        exclusions(lacking, "no T1 series"),
    ]
    return Found(rows, excluded=pd.concat(excluded), notes=notes)


def _visit_names(series: pd.DataFrame) -> pd.Series:
    """The person, with the date and then a number where those are needed."""
    visits = series.drop_duplicates(["subject", *VISIT]).sort_values(VISIT[::-1])
    names = visits["subject"]
    for detail in (visits["StudyDate"], visits.groupby("subject").cumcount().add(1).astype("str")):
        names = names.mask(names.duplicated(keep=False) & (detail != ""), names + "_" + detail)
    named = visits[["subject", *VISIT]].assign(scan=names)
    return series[["subject", *VISIT]].merge(named, how="left")["scan"].set_axis(series.index)


def _given_to_rows(series: pd.DataFrame, found: Found) -> Found:
    waiting, stated = without_image(found.rows), trusted_ids(series).dropna().to_dict()
    series = series[series["is_t1"]]
    images = series.index.to_list()
    folders = naming_parts(waiting, [f"{folder}{os.sep}" for folder in series["folder"]])
    texts = {image: folders[f"{folder}{os.sep}"] for image, folder in series["folder"].items()}
    scan_of = scans_named(waiting, texts, stated)
    unused = match_report(waiting, images, scan_of)
    chosen = series.assign(scan=series.index.map(scan_of)).dropna(subset="scan")
    chosen = chosen.drop_duplicates(["scan", *VISIT])
    rows = with_files(found.rows, one_file_each(waiting, chosen["scan"].to_dict()))
    for name in FROM_HEADER:
        if (values := rows["image"].map(chosen[name])).notna().any():
            rows[name] = rows[name].where(rows[name].notna(), values) if name in rows else values
    return replace(found, rows=rows, notes=(*found.notes, *unused))
