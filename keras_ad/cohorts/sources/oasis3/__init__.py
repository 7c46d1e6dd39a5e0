"""OASIS-3: MR sessions, each with the nearest visit of every form. Time is days since entry."""

from dataclasses import replace

import pandas as pd

from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.oasis3 import forms, images
from keras_ad.cohorts.sources.oasis3.joining import with_forms
from keras_ad.cohorts.sources.oasis3.names import PERSON, scan_names
from keras_ad.cohorts.sources.runs import first_runs

COHORT = "OASIS-3"
FROM_SIDECARS = ["field_strength", "manufacturer"]


def add(download: Download, found: Found) -> Found | None:
    """Sessions that were found in a BIDS folder are joined to the original tables too."""
    tables, notes = forms.take_forms(download)
    t1w, imaged = images.take_images(download)
    own, passed_over = first_runs(t1w)
    converted, found = _without_oasis3(found)
    if not tables and own.empty and converted.empty:
        return None
    if forms.RATINGS in tables:
        # Clinica's converter gives a session the scores of whoever was rated in that month.
        converted = converted.filter(["subject", "scan", "day", "image", *FROM_SIDECARS])

    scans = _sessions([own, converted], tables)
    rows = with_forms(scans, tables, download.max_gap_days).assign(cohort=COHORT)
    if count := rows["image"].count():
        notes.append(f"{COHORT} sessions with a T1w image: {count}.")
    if missing := forms.missing_files(tables):
        notes.append(f"{COHORT} tables that are missing: {', '.join(missing)}.")
    if "cdr" in converted:
        notes.append("Clinica may have mixed up OASIS-3's scores: give the original tables too.")
    excluded = pd.concat([passed_over, _unscanned(rows, tables, imaged, found.excluded)])
    ours = Found(rows.dropna(axis=1, how="all"), excluded=excluded, notes=tuple(notes))
    return Found.pooled([found, ours])


def _without_oasis3(found: Found) -> tuple[pd.DataFrame, Found]:
    """The dated OASIS-3 sessions among the rows, under OASIS's own names; and the rest."""
    known = found.rows.reindex(columns=["subject", "day"]).astype({"subject": "str"})
    subject = known["subject"].str.upper().str.extract(f"^SUB-({PERSON})$", expand=False)
    is_ours = (subject.notna() & known["day"].notna()).to_numpy()
    if not is_ours.any():
        return pd.DataFrame(), found
    converted = found.rows[is_ours].assign(subject=subject[is_ours])
    excluded = found.excluded.replace({"subject": {f"^sub-({PERSON})$": r"\1"}}, regex=True)
    rest = replace(found, rows=found.rows[~is_ours], excluded=excluded)
    return converted.assign(scan=scan_names(converted)), rest


def _sessions(with_images: list[pd.DataFrame], tables: forms.Tables) -> pd.DataFrame:
    """Every MR session that is known. Where none is, the clinical visits stand in for them."""
    listed = [tables[form] for form in (forms.SCANNERS, forms.VOLUMES) if form in tables]
    kind = "MR"
    if not listed and all(rows.empty for rows in with_images):
        listed, kind = list(tables.values())[:1], "visit"
    dated = [rows[["subject", "day"]].dropna() for rows in listed]
    named = [rows.assign(scan=scan_names(rows, kind)) for rows in dated]
    scans = pd.concat([*with_images, *named])
    scans = scans.sort_values("image", key=pd.Series.isna, kind="stable")
    return scans.drop_duplicates("scan")


def _unscanned(
    rows: pd.DataFrame, tables: forms.Tables, imaged: set[str], excluded: pd.DataFrame
) -> pd.DataFrame:
    """The exclusions of the people who have neither a row nor an exclusion yet."""
    people = imaged.union(*(table["subject"] for table in tables.values()))
    absent = pd.Series(sorted(people.difference(rows["subject"], excluded["subject"])), dtype="str")
    why = absent.isin(imaged).map({True: "no T1w image", False: "no MR session"})
    return exclusions(pd.DataFrame({"subject": absent, "scan": absent}), why)
