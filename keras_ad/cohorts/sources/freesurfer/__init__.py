"""Volumes from FreeSurfer and FastSurfer, for the rows found so far or as rows of their own."""

from dataclasses import replace

import pandas as pd

from keras_ad.cohorts.manifest import exclusions, with_defaults
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.freesurfer import folders, tables
from keras_ad.cohorts.sources.roster import Roster
from keras_ad.cohorts.tables.faults import FAULTS, with_faults
from keras_ad.cohorts.volumes import MEASUREMENTS
from keras_ad.errors import InputError

# These speak of the volumes that a row had before.
ABOUT_VOLUMES = ["volumes_gap", "icv_source"]
# The part of a run's name that is the person, in BIDS, OASIS and ADNI.
PERSON = r"(?i)^(?:ADNI_)?(sub-[^_]+|OAS[12]_\d{4}|OAS3\d{4}|\d{3}_S_\d{4,5}|.+?(?=_(?:ses-|tp\d)))"
DAY = r"^OAS3.*_d(\d+)$"

NOBODY = "FreeSurfer run of nobody in the other sources"
WHICH_SCAN = "FreeSurfer run whose name singles out none of the person's scans"
WHICH_RUN = "one of several FreeSurfer runs for one scan"


def add(download: Download, found: Found) -> Found | None:
    of_folders, notes = folders.take_runs(download)
    of_tables, on_tables = tables.take_runs(download)
    notes += on_tables
    if not of_folders.empty and not of_tables.empty:
        # Those rows were made of the folders.
        of_tables = of_tables[~of_tables["name"].isin(of_folders["name"])]
    if not (parts := [runs for runs in (of_folders, of_tables) if not runs.empty]):
        if notes and found.rows.empty:
            raise InputError(*notes)
        return replace(found, notes=(*found.notes, *notes))

    runs = _one_stream(pd.concat(parts))
    rows = _own_rows(runs) if found.rows.empty else found.rows
    runs = _placed(runs, Roster(rows))
    used, unused = runs[runs["reason"].isna()], runs.dropna(subset="reason")
    notes += [
        f"Read the volumes of {count} of {len(rows)} scans from {source}."
        for source, count in used["volumes_source"].value_counts().items()
    ]
    notes += [
        f"Not used ({len(group)}, such as {group.index[0]}): {reason}."
        for reason, group in unused.groupby("reason")
    ]
    strangers = unused[unused["reason"] == NOBODY]
    excluded = exclusions(_own_rows(strangers), NOBODY)
    return replace(
        found,
        rows=_with_volumes(rows, used),
        excluded=pd.concat([found.excluded, excluded], ignore_index=True),
        notes=(*found.notes, *notes),
    )


def _one_stream(runs: pd.DataFrame) -> pd.DataFrame:
    """Without the longitudinal stream's templates, and with its runs only if every scan has one.

    It leaves `TP` (cross-sectional), `BASE` (the person's template) and `TP.long.BASE`.
    """
    names = runs["name"].str.extract(r"^(?P<scan>.+?)(?:\.long\.(?P<base>.+))?$")
    is_long, scans = names["base"].notna(), names["scan"]
    has_long = scans.isin(scans[is_long])
    is_cross = ~is_long & (has_long | ~scans.isin(names["base"]))
    if has_long[is_cross].all():
        wanted = is_long
    else:
        wanted = is_cross | (is_long & ~scans.isin(scans[is_cross]))
    source = runs["volumes_source"].mask(is_long, runs["volumes_source"] + ", longitudinal")
    return runs.assign(name=scans, volumes_source=source)[wanted]


def _own_rows(runs: pd.DataFrame) -> pd.DataFrame:
    names = runs["name"].drop_duplicates()
    rows = pd.DataFrame(
        {
            "subject": names.str.extract(PERSON, expand=False).fillna(names),
            "scan": names,
            "day": names.str.extract(DAY, expand=False).astype(float),
        }
    )
    return with_defaults(rows if rows["day"].notna().any() else rows.drop(columns="day"))


def _placed(runs: pd.DataFrame, roster: Roster) -> pd.DataFrame:
    """With each run's `position` among the rows, or the `reason` why it is not used."""
    names = roster.names(runs["name"])
    positions = runs["name"].map({text: roster.position(name) for text, name in names.items()})
    # Of two methods for one scan, the one that measured more scans keeps a column unmixed.
    counts = runs.loc[positions.notna(), "volumes_source"].value_counts().sort_index()
    ranks = runs["volumes_source"].map(counts.rank(method="first"))
    is_best = ranks == ranks.groupby(positions).transform("max")
    is_alone = is_best & (is_best.groupby(positions).transform("sum") == 1)
    reasons = pd.Series(WHICH_RUN, runs.index, dtype="str").mask(is_alone)
    reasons = reasons.mask(positions.isna(), WHICH_SCAN).where(runs["name"].isin(names), NOBODY)
    return runs.assign(position=positions, reason=reasons)


def _with_volumes(rows: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """A row that has a run keeps none of its other volumes, so that methods are not mixed."""
    new = runs.set_index(runs["position"].astype(int)).reindex(range(len(rows)))
    new = new.set_axis(rows.index)
    kept = new["name"].isna().to_numpy()
    old = rows.reindex(columns=MEASUREMENTS).astype(new[MEASUREMENTS].dtypes)
    return with_faults(rows, new[FAULTS]).assign(
        **{name: old[name].where(kept, new[name].array) for name in MEASUREMENTS},
        **{name: rows[name].where(kept) for name in rows.columns.intersection(ABOUT_VOLUMES)},
    )
