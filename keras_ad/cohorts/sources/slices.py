"""Folders of 2D slices: a row for each, with the person and perhaps the class from its path."""

import os
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from keras_ad.cohorts.columns import DEFAULTS
from keras_ad.cohorts.disk.matching import (
    NobodyNamedError,
    match_report,
    one_file_each,
    scans_named,
    shared_folder,
    without_image,
)
from keras_ad.cohorts.disk.slice_paths import read_paths
from keras_ad.cohorts.identity import folded, oasis_release
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.found import Found

RATINGS = ["cdr", "diagnosis"]
TWO_CLASSES = "slices of one scan lie in the folders of two classes"
AGES_UNKNOWN = (
    "Add oasis_cross-sectional.csv as a source: without its ages, OASIS-1's young controls stay "
    "in, and let age predict the label."
)


def scans_of(files: Sequence[str]) -> Found:
    """For slices without a table: a row for each scan that they were cut from, with no image."""
    slices = read_paths(files, numbers_are_people=False)
    _require_people(slices)
    slices = slices.dropna(subset="subject")
    slices = slices.assign(scan=slices["slice_of"], is_torn=_in_two_classes(slices))
    scans = slices[~folded(slices["scan"]).duplicated()]
    scans = scans.assign(cohort=DEFAULTS["cohort"])
    scans["cohort"] = oasis_release(scans).fillna(scans["cohort"])
    return Found(
        scans.loc[~scans["is_torn"], ["subject", "cohort", "scan"]],
        excluded=exclusions(scans[scans["is_torn"]], TWO_CLASSES),
        notes=(AGES_UNKNOWN,) if (scans["cohort"] == "OASIS-1").any() else (),
    )


def add(files: Sequence[str], found: Found) -> Found:
    """Each row that lacks an image gives way to its slices. Slices may bring such rows."""
    if without_image(found.rows).empty:
        found = Found.pooled([found, scans_of(files)])
    waiting, slices = without_image(found.rows), read_paths(files, numbers_are_people=True)
    scan_of = _scans(slices[~slices["slice_of"].isin(found.excluded["scan"])], waiting)
    if not scan_of:
        _require_people(slices)
    unused = match_report(waiting, files, scan_of)
    slices = slices.loc[list(scan_of)].assign(slice_of=list(scan_of.values()))
    visits = waiting.drop_duplicates("scan").set_index("scan").loc[slices["slice_of"]]
    rows, disputes = _with_ratings(visits.set_axis(slices.index), slices)
    rows = rows.assign(
        scan=_slice_names(slices), slice_of=slices["slice_of"], image=slices.index, space="aligned"
    )
    others = found.rows[~found.rows["scan"].isin(slices["slice_of"])]
    ours = Found(rows, notes=(_summary(slices), *unused, *disputes))
    return Found.pooled([replace(found, rows=others), ours])


def _scans(slices: pd.DataFrame, rows: pd.DataFrame) -> dict[str, str]:
    """The scan of each slice that has one among the rows."""
    visits = slices["slice_of"].dropna()
    own_rows = folded(visits).map(dict(zip(folded(rows["scan"]), rows["scan"], strict=True)))
    # No running number may pass for an ID, or for the end of one.
    if rows["subject"].str.fullmatch(r"[\d\W_]+").any():
        texts = visits
    else:
        texts = slices["path"].str.replace(r"(?:^|/)\d+\.[^/]+$", "", regex=True)
    known = own_rows.dropna()
    scan_of = scans_named(rows, texts.drop(known.index).to_dict()) | known.to_dict()
    # As with volumes, two visits cannot share one row and its rating.
    examples = folded(visits[visits.index.isin(list(scan_of))]).drop_duplicates()
    one_file_each(rows, {file: scan_of[file] for file in examples.index})
    return scan_of


def _require_people(slices: pd.DataFrame) -> None:
    nameless = slices.index[slices["subject"].isna()]
    if len(nameless) * 2 > len(slices):
        raise NobodyNamedError(
            f"{nameless[0]}: its path does not say whose slice it is ({len(nameless)} of "
            f"{len(slices)} are like this), so a split by person is impossible. One person's "
            "near-identical slices would land on both sides of the split, and the score would "
            "measure recognising the person, not the disease. Give each person one folder with a "
            "name that nobody else has, as in AD/p017/1.png, or use a copy of the data that has "
            "IDs in its file names."
        )


def _in_two_classes(slices: pd.DataFrame) -> pd.Series:
    return slices.groupby("slice_of")[RATINGS].transform("nunique").gt(1).any(axis="columns")


def _with_ratings(rows: pd.DataFrame, slices: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Class folders rate the scans that the table does not. Where they differ, the table counts."""
    given = rows.reindex(columns=RATINGS).astype({"cdr": float, "diagnosis": "str"})
    by_folder = slices[RATINGS].mask(_in_two_classes(slices), axis="index")
    differs = (given.notna() & by_folder.notna() & (given != by_folder)).any(axis="columns")
    # One CDR would have the whole cohort labelled by CDR.
    if given["cdr"].isna().all() and given["diagnosis"].notna().any():
        by_folder = by_folder.assign(cdr=float("nan"))
    ratings = given.mask(given.isna().all(axis="columns"), by_folder, axis="index")
    notes = [
        f"The table's rating is used for {differs.sum()} slices whose class folder differs from "
        f"it, such as {file}."
        for file in slices.index[differs][:1]
    ]
    return rows.assign(**ratings.dropna(axis="columns", how="all")), notes


def _slice_names(slices: pd.DataFrame) -> pd.Series:
    """The file's name, led by its scan's; then its folders, if others are called the same."""
    names = pd.Series(
        [
            stem if stem.startswith(f"{visit}_") else f"{visit}_{stem}"
            for visit, stem in zip(slices["slice_of"], slices["stem"], strict=True)
        ],
        index=slices.index,
    )
    with_path = slices["slice_of"] + "_" + slices["path"].str.replace(os.sep, "-")
    names = names.mask(folded(names).duplicated(keep=False), with_path)
    repeat = names.groupby(folded(names)).cumcount()
    return names.mask(repeat > 0, names + "~" + repeat.astype("str"))


def _summary(slices: pd.DataFrame) -> str:
    first = slices.iloc[0]
    return (
        f"Read {len(slices)} slices of {slices['slice_of'].nunique()} scans in "
        f"{shared_folder(slices.index)}: {first['path']} is of {first['slice_of']}."
    )
