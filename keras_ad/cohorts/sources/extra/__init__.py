"""Tables that add columns to people who were found elsewhere, joined by ID."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS, DEFAULTS, GAPS, KINDS, PATHS, VOLUMES
from keras_ad.cohorts.manifest import exclusions, missing_images, with_absolute_paths
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.extra.columns import with_our_names
from keras_ad.cohorts.sources.extra.rows import Pairing, has_both_studies, pair_rows
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.roster import Roster
from keras_ad.cohorts.tables.faults import FAULTS, with_faults
from keras_ad.cohorts.tables.headings import column_name
from keras_ad.cohorts.tables.table import Table, any_tables
from keras_ad.errors import InputError

# The rows have these already, and an extra table only finds its way by them.
IDENTITY = ("", "subject", "scan", "day")
# Unlike sex or a genotype, these hold for one visit.
OF_A_VISIT = ("age", "mmse", "cdr", "cdr_sb", "faq", "diagnosis", "qc", *VOLUMES, *PATHS)
# One table has 74 years or 3612 mm3 where another has 74.6 or 3612.4.
ROUNDING = dict.fromkeys(("age", *VOLUMES), 1)


def add(download: Download, found: Found) -> Found | None:
    problems = Problems()
    for path in [] if found.rows.empty else download.named_files():
        with problems.caught():
            roster = Roster(found.rows)
            for table in map(with_our_names, any_tables(path)):
                if pairing := pair_rows(table, roster, download.max_gap_days):
                    download.take([path])
                    found = _joined(found, roster, path, table, pairing)
                    break
                if "rid" in table.headings and has_both_studies(roster):
                    raise InputError(
                        f"{path}: ADNI's and AIBL's RIDs overlap, so a RID does not tell whose a "
                        "row is. Add a column of IDs such as 002_S_0295 or AIBL_12."
                    )
    problems.raise_any()
    return found


def _joined(found: Found, roster: Roster, path: Path, table: Table, pairing: Pairing) -> Found:
    columns = [name for name in table.headings if name not in (*IDENTITY, *pairing.keys)]
    by = " and ".join(table.headings[key] or "its first column" for key in pairing.keys)
    if pairing.pairs.empty:
        raise InputError(
            *pairing.faults,
            f"{path}: it has IDs of these people, but by {by} no row fits any of their scans. "
            f"Give the scans' names, such as {roster.rows['scan'].iloc[0]}, in the column of IDs, "
            "or rename a column that does not tell their visit or time.",
        )
    kinds = {name: KINDS[name] for name in columns if name in KINDS}
    values = with_absolute_paths(table.checked(kinds), path)
    new = _by_position(values[[*columns, FAULTS]], pairing, roster)
    unsure = new["UNSURE"].eq(True)
    withheld = [name for name in columns if name in OF_A_VISIT and new.loc[unsure, name].count()]
    new[withheld] = new[withheld].mask(unsure, axis="index")

    rows = _with_columns(roster.rows, found.rows.index, new, table, columns)
    rows = _with_volumes_source(rows, roster.rows, new, path)
    rows = with_faults(with_faults(rows, new[FAULTS]), pairing.faults.reindex(rows.index))
    rows = rows.set_axis(found.rows.index)

    added = [name if name in COLUMNS else table.headings[name] for name in columns]
    notes = [
        f"Joined {path} by {by}: {pairing.pairs['row'].nunique()} of its {len(values)} rows go to "
        f"{new['PLACE'].count()} of {len(rows)} scans, with {', '.join(added) or 'no column'}."
    ]
    if withheld:
        notes.append(
            f"{path} does not say which scan a row is about, so {', '.join(withheld)} went to none "
            f"of the {unsure.sum()} scans of people who have several. Add a visit, day or date."
        )
    excluded = pd.concat([found.excluded, _strangers(table, roster, path)], ignore_index=True)
    return replace(found, rows=rows, excluded=excluded, notes=(*found.notes, *notes))


def _by_position(values: pd.DataFrame, pairing: Pairing, roster: Roster) -> pd.DataFrame:
    """A row for each scan. Our own columns are in capitals, which no table's are."""
    pairs = pairing.pairs
    paired = values.assign(PLACE=values.index).iloc[pairs["row"]].reset_index(drop=True)
    paired = paired.assign(POSITION=pairs["position"], UNSURE=pairs["unsure"], GAP=pairs["gap"])
    paired = paired.drop_duplicates(["POSITION", *values.columns.drop(FAULTS)])
    first = paired.drop_duplicates("POSITION").set_index("POSITION")
    if problems := [
        f"{row.PLACE}: a duplicate of {first.at[row.POSITION, 'PLACE']} with other values, as both "
        f"are about {roster.rows.at[row.POSITION, 'scan']}. Remove one, tell them apart by a "
        "column visit, day or date, or give the table that lists the scans first."
        for row in paired[paired["POSITION"].duplicated()].drop_duplicates("PLACE").itertuples()
    ]:
        raise InputError(*problems)
    return first.reindex(roster.rows.index)


def _with_columns(
    rows: pd.DataFrame, places: pd.Index, new: pd.DataFrame, table: Table, columns: list[str]
) -> pd.DataFrame:
    """Empty cells are filled. Two values for one cell are an error."""
    present = {column_name(name): name for name in rows.columns.drop(FAULTS, errors="ignore")}
    problems, changes = missing_images(new.set_index("PLACE")), {}
    for name in [name for name in columns if name != "volumes_source"]:
        target = name if name in COLUMNS else present.get(name, table.headings[name])
        old = rows[target] if target in rows else pd.Series(index=rows.index, dtype=new[name].dtype)
        if name in DEFAULTS:
            old = old.mask(old.eq(DEFAULTS[name]) & new[name].notna())
        problems += [
            f"{new.at[at, 'PLACE']}, column {table.headings[name]}: {new.at[at, name]}, but "
            f"{places[at]} has {old[at]}. Correct one, or rename the column to keep both."
            for at in rows.index[_differ(old, new[name], ROUNDING.get(name, 0))]
        ]
        changes[target] = old.combine_first(new[name])
        gap = "volumes_gap" if name in VOLUMES else f"{name}_gap"
        if gap in GAPS and (filled := old.isna() & new[name].notna() & new["GAP"].notna()).any():
            changes[gap] = rows.reindex(columns=[gap])[gap].mask(filled, new["GAP"])
    if problems:
        raise InputError(*problems)
    return rows.assign(**changes)


def _differ(old: pd.Series, new: pd.Series, rounding: float) -> pd.Series:
    distance = pd.to_numeric(old, errors="coerce") - pd.to_numeric(new, errors="coerce")
    same_text = old.astype("str").str.casefold() == new.astype("str").str.casefold()
    same = same_text | (distance.abs() <= rounding)
    return old.notna() & new.notna() & ~same


def _with_volumes_source(
    rows: pd.DataFrame, before: pd.DataFrame, new: pd.DataFrame, path: Path
) -> pd.DataFrame:
    """Says which volumes the table gave, after the source of the others."""
    had, has = (table.reindex(columns=list(VOLUMES)).notna() for table in (before, rows))
    gained = has & ~had
    if not (names := list(gained.columns[gained.any()])):
        return rows
    concerned = gained.any(axis="columns")
    # Columns that are new to a cohort are described in all its rows alike: a row that the table
    # lacks would otherwise seem to have had its other volumes measured in another way.
    cohort = rows["cohort"].isin(rows.loc[concerned, "cohort"])
    if not had.loc[cohort, names].any(axis=None):
        concerned = cohort & has.any(axis="columns")
    stated = new.reindex(columns=["volumes_source"])["volumes_source"].astype("str")
    method = stated.fillna(stated.dropna().iloc[0] if stated.nunique() == 1 else path.name)
    structures = dict.fromkeys(name.removesuffix("_left").removesuffix("_right") for name in names)
    earlier = before.reindex(columns=["volumes_source"])["volumes_source"].astype("str")
    both = earlier.fillna("unknown") + f"; {', '.join(structures)} from " + method
    source = both if had[cohort].any(axis=None) else method
    return rows.assign(volumes_source=earlier.mask(concerned, source))


def _strangers(table: Table, roster: Roster, path: Path) -> pd.DataFrame:
    """A table with a column `subject` could have been meant to bring its own people."""
    ids = table.cells.reindex(columns=["subject"])["subject"].dropna().drop_duplicates()
    ids = ids[~ids.isin(roster.names(ids))]
    return exclusions(pd.DataFrame({"subject": ids, "scan": ids}), f"only in {path.name}")
