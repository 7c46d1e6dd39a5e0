"""The manifest, a CSV with one row per scan, and the list of exclusions that lies beside it."""

import os
from functools import partial
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS, DEFAULTS, KINDS, PATHS, VOLUMES
from keras_ad.cohorts.duplicates import duplicate_problems
from keras_ad.cohorts.identity import folded, person_key, with_one_spelling
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import Table, read_table, write_table
from keras_ad.errors import InputError

EXCLUSION_COLUMNS = ["subject", "scan", "reason"]


def read_manifest(path: Path) -> pd.DataFrame:
    """The checked rows. They always have `subject`, `cohort`, `space` and a unique `scan`.

    Numbers are floats, paths are absolute, and any missing value is NaN. No image is looked at.
    """
    table = read_table(path, "subject")
    if table is None:
        raise InputError(
            f"{path}: not a manifest, as it has no column called subject. "
            "Add that column, or make a manifest with `keras-ad manifest`."
        )
    return checked_manifest(table, path)


def checked_manifest(table: Table, path: Path) -> pd.DataFrame:
    rows, problems = parse_manifest(table, path)
    if problems := [*rows.pop(FAULTS).dropna(), *problems]:
        raise InputError(*problems)
    return rows.reset_index(drop=True)


def parse_manifest(table: Table, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The rows, indexed by their place in the file, with their `FAULTS`, and any other problems."""
    if table.cells.empty:
        raise InputError(f"{path}: no rows under the header. Add one row for each scan.")
    table = table.named(COLUMNS)
    rows = _without_failed_volumes(table).checked(KINDS)
    has_id = rows["subject"].str.contains(r"\w")
    problems = [
        f"{place}, column subject: no ID. Write the person's ID, or remove the row."
        for place in rows.index[~has_id]
    ]
    rows = with_defaults(rows[has_id])
    rows["scan"] = _scan_names(rows)
    rows = with_one_spelling(rows)
    rows = with_absolute_paths(rows, path)
    problems += duplicate_problems(rows)
    own_names = {name: text for name, text in table.headings.items() if name not in COLUMNS}
    return _in_order(rows.rename(columns=own_names)), problems


def with_absolute_paths(rows: pd.DataFrame, table: Path) -> pd.DataFrame:
    absolute = partial(_absolute, folder=str(table.parent.resolve()))
    names = rows.columns.intersection(PATHS)
    return rows.assign(
        **{name: rows[name].map(absolute, na_action="ignore").astype("str") for name in names}
    )


def missing_images(rows: pd.DataFrame) -> list[str]:
    if "image" not in rows:
        return []
    return [
        f"{place}, column image: {image} does not exist. Correct the path, which is absolute or "
        "starts from the manifest's folder, or leave the cell empty."
        for place, image in rows["image"].dropna().items()
        if not Path(image).exists()
    ]


def with_defaults(rows: pd.DataFrame) -> pd.DataFrame:
    absent = {name: value for name, value in DEFAULTS.items() if name not in rows}
    return rows.assign(**absent).fillna(DEFAULTS)


def write_manifest(rows: pd.DataFrame, path: Path) -> None:
    """Paths under the manifest's folder are written relative, so that the folder can be moved."""
    folders = [path.parent.resolve(), path.parent.absolute()]
    prefixes = [str(folder).rstrip(os.sep) + os.sep for folder in folders]
    paths = {
        name: rows[name].map(lambda file: _relative(str(file), prefixes), na_action="ignore")
        for name in rows.columns.intersection(PATHS)
    }
    write_table(_in_order(rows.assign(**paths)), path)


def exclusions_path(manifest_path: Path) -> Path:
    return manifest_path.with_suffix(".excluded.csv")


def exclusions(rows: pd.DataFrame, reason: str | pd.Series) -> pd.DataFrame:
    return rows[["subject", "scan"]].assign(reason=reason).astype("str")


def no_exclusions() -> pd.DataFrame:
    return pd.DataFrame(columns=EXCLUSION_COLUMNS, dtype="str")


def read_exclusions(manifest_path: Path) -> pd.DataFrame:
    """The scans that were left out on the way to this manifest, each with its reason."""
    path = exclusions_path(manifest_path)
    if not path.exists():
        return no_exclusions()
    table = read_table(path, *EXCLUSION_COLUMNS)
    if table is None:
        raise InputError(
            f"{path}: needs the columns subject, scan and reason. Restore them, or remove the file."
        )
    return table.cells[EXCLUSION_COLUMNS].reset_index(drop=True)


def write_exclusions(excluded: pd.DataFrame, manifest_path: Path) -> None:
    write_table(excluded.reindex(columns=EXCLUSION_COLUMNS), exclusions_path(manifest_path))


def _without_failed_volumes(table: Table) -> Table:
    """A scan that failed QC may have measured anything, and must not cost the other rows."""
    if "qc" not in table.cells:
        return table
    cells = table.cells.copy()
    failed = KINDS["qc"].parse(cells["qc"]) == "fail"
    for name in cells.columns.intersection(VOLUMES):
        cells[name] = cells[name].mask(failed & KINDS[name].parse(cells[name]).isna())
    return Table(cells, table.headings)


def _scan_names(rows: pd.DataFrame) -> pd.Series:
    """The names given; otherwise the person's ID, with whatever tells their scans apart."""
    given, day, image = (rows.reindex(columns=[name])[name] for name in ("scan", "day", "image"))
    given = given.astype("str")
    # Names such as "baseline" mean something only together with the person.
    shared = folded(given).duplicated(keep=False) & given.notna()
    owners = person_key(rows.loc[shared, "subject"]).groupby(folded(given[shared])).nunique()
    if (owners > 1).any():
        given = rows["subject"] + "_" + given
    if given.notna().all():
        return given
    names = given.fillna(rows["subject"])
    for detail in (
        day.map("d{:.0f}".format, na_action="ignore").astype("str"),
        image.astype("str").str.replace(r"\W+", "-", regex=True).str.strip("-").str[-100:],
    ):
        unclear = given.isna() & detail.notna() & folded(names).duplicated(keep=False)
        names = names.mask(unclear, names + "_" + detail)
    return names


def _absolute(text: str, folder: str) -> str:
    from_any_system = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (never raises)
    return os.path.normpath(os.path.join(folder, from_any_system))  # noqa: PTH118 (text is quicker)


def _relative(file: str, prefixes: list[str]) -> str:
    for prefix in prefixes:
        if file.startswith(prefix):
            return file.removeprefix(prefix).replace(os.sep, "/")
    return file


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    known = [name for name in COLUMNS if name in rows]
    return rows[[*known, *rows.columns.difference(known, sort=False)]]
