"""A manifest as a source: written by hand, or by an earlier step."""

import pandas as pd

from keras_ad.cohorts.identity import folded, person_key
from keras_ad.cohorts.manifest import (
    exclusions_path,
    missing_images,
    parse_manifest,
    read_exclusions,
)
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.extra.columns import with_our_names
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.roster import Roster
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.headings import column_name
from keras_ad.cohorts.tables.table import Table, read_table

NAMING_A_ROW = frozenset({"subject", "cohort", "scan", "day", "space"})


def add(download: Download, found: Found) -> Found:
    """A table that only adds columns to people found before it is left to `extra`."""
    problems = Problems()
    for path in download.named_files():
        with problems.caught():
            table = read_table(path, "subject") if str(path) not in download.taken else None
            if table and not _is_extra(with_our_names(table), found.rows):
                download.take([path, exclusions_path(path)])
                rows, in_rows = parse_manifest(table, path)
                if in_table := in_rows + missing_images(rows) + _repeated(rows, found.rows):
                    problems += [*rows[FAULTS].dropna(), *in_table]
                notes = (f"Read {path} as a manifest.",)
                found = Found.pooled([found, Found(rows, (), read_exclusions(path), notes)])
    problems.raise_any()
    return found


def _is_extra(table: Table, earlier: pd.DataFrame) -> bool:
    if earlier.empty:
        return False
    theirs = set(table.cells.dropna(axis="columns", how="all")) - NAMING_A_ROW
    known = set(map(column_name, earlier.dropna(axis="columns", how="all")))
    if theirs <= known:
        return False
    roster, ids = Roster(earlier), table.cells["subject"].dropna().unique()
    shared = {name.person for name in roster.names(ids).values()}
    # With columns in common and visits of its own, it lists further scans of the same people.
    has_own_visits = bool(theirs & known) and _lists_other_visits(table.cells, earlier)
    return not has_own_visits and len(shared) * 2 > min(len(ids), roster.people.nunique())


def _lists_other_visits(cells: pd.DataFrame, earlier: pd.DataFrame) -> bool:
    if "image" in cells and "image" in earlier:
        return True
    if "scan" in cells:
        return not folded(cells["scan"]).isin(folded(earlier["scan"])).any()
    if "day" in cells and "day" in earlier:
        visits = [
            set(zip(person_key(rows["subject"]), pd.to_numeric(rows["day"], "coerce"), strict=True))
            for rows in (cells, earlier)
        ]
        return visits[0].isdisjoint(visits[1])
    return False


def _repeated(rows: pd.DataFrame, earlier: pd.DataFrame) -> list[str]:
    """Rows that name a person found before, and nothing that would make them another scan."""
    if earlier.empty:
        return []
    place_of = dict(zip(person_key(earlier["subject"])[::-1], earlier.index[::-1], strict=True))
    is_bare = rows.reindex(columns=["day", "image"]).isna().all(axis="columns")
    bare = rows.loc[is_bare & (folded(rows["scan"]) == folded(rows["subject"])), "subject"]
    return [
        f"{place}: {subject} is a duplicate of {place_of[person]}. Remove the row or, if this is "
        "another scan, tell it apart in the column scan or day."
        for (place, subject), person in zip(bare.items(), person_key(bare), strict=True)
        if person in place_of
    ]
