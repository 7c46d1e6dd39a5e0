"""Folders of 2D slices: a row for each, with the person and perhaps the class from its path."""

import os
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from keras_ad.cohorts.columns import DEFAULTS
from keras_ad.cohorts.identity import folded, oasis_release
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.matching import (
    NobodyNamedError,
    match_report,
    one_file_each,
    scans_named,
    shared_folder,
    without_image,
)
from keras_ad.cohorts.slice_paths import read_paths
from keras_ad.cohorts.sources.found import Found

RATINGS = ["cdr", "diagnosis"]
TWO_CLASSES = "slices of one scan lie in the folders of two classes"


def add(files: Sequence[str], found: Found) -> Found:
    """The slices go to the rows that lack an image or, if there are none, make their own."""
    waiting = without_image(found.rows)
    slices = read_paths(files, numbers_are_people=not waiting.empty)
    if waiting.empty:
        return Found.pooled([found, _on_their_own(slices)])

    scan_of = scans_named(waiting, _naming_parts(slices, waiting).to_dict())
    if not scan_of:
        _require_people(slices)
    unused = match_report(waiting, files, scan_of)
    # As with volumes, two visits cannot share one row and its rating.
    examples = slices.loc[list(scan_of)].dropna(subset="slice_of").drop_duplicates("slice_of")
    one_file_each(waiting, {file: scan_of[file] for file in examples.index})
    slices = slices.loc[list(scan_of)].assign(slice_of=list(scan_of.values()))
    visits = waiting.drop_duplicates("scan").set_index("scan").loc[slices["slice_of"]]
    rows, disputes = _with_ratings(visits.set_axis(slices.index), slices)
    others = found.rows[~found.rows["scan"].isin(slices["slice_of"])]
    ours = Found(_one_row_each(rows, slices), notes=(_summary(slices), *unused, *disputes))
    return Found.pooled([replace(found, rows=others), ours])


def _naming_parts(slices: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Each path without the running numbers that could pass for an ID, or for the end of one."""
    if rows["subject"].str.fullmatch(r"[\d\W_]+").any():
        return slices["slice_of"].dropna()
    return slices["path"].str.replace(r"(?:^|/)\d+\.[^/]+$", "", regex=True)


def _on_their_own(slices: pd.DataFrame) -> Found:
    _require_people(slices)
    nameless = slices.index[slices["subject"].isna()]
    slices = slices.dropna(subset="subject")
    rows = slices[["subject", *RATINGS]].dropna(axis="columns", how="all")
    rows = _one_row_each(rows.assign(cohort=DEFAULTS["cohort"]), slices)
    rows["cohort"] = oasis_release(rows).fillna(rows["cohort"])
    notes = [_summary(slices)]
    if not nameless.empty:
        notes.append(f"{len(nameless)} pictures name no person and are left out: {nameless[0]}.")
    if (rows["cohort"] == "OASIS-1").any():
        notes.append(
            "Add oasis_cross-sectional.csv as a source: without its ages, OASIS-1's young "
            "controls stay in, and let age predict the label."
        )
    torn = _in_two_classes(slices)
    return Found(rows[~torn], excluded=exclusions(rows[torn], TWO_CLASSES), notes=tuple(notes))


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


def _one_row_each(rows: pd.DataFrame, slices: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        scan=_slice_names(slices), slice_of=slices["slice_of"], image=slices.index, space="aligned"
    )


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
