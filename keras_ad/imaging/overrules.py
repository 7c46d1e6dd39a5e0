"""The user's own QC verdicts, in a file that `preprocess` reads and never changes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.identity import folded
from keras_ad.cohorts.tables.table import read_table
from keras_ad.errors import InputError
from keras_ad.files import write_text
from keras_ad.imaging.scan_folders import ScanFolder, ScanResult

FILE_NAME = "qc_overrules.csv"
COLUMNS = ["scan", "qc", "reason"]


def read_overrules(folder: Path, rows: pd.DataFrame, excluded: pd.DataFrame) -> pd.DataFrame:
    """`qc` and `reason` by scan. A line may also name an excluded scan, and then waits for it."""
    path = folder / FILE_NAME
    if not path.exists():
        return pd.DataFrame(columns=COLUMNS).set_index("scan")
    table = read_table(path, "scan", "qc")
    if table is None:
        raise InputError(
            f"{path}: needs the columns scan and qc. Restore them, or remove the file."
        )
    lines = table.values({"qc": KINDS["qc"]}).reindex(columns=COLUMNS)
    known = pd.concat([rows["scan"], excluded["scan"]]).dropna()
    scans = folded(lines["scan"]).map(dict(zip(folded(known), known, strict=True)))
    problems = [
        f"{place}, column scan: the manifest has no scan {name!r}. Copy its name from qc.html."
        for place, name in lines.loc[scans.isna(), "scan"].fillna("").items()
    ]
    problems += [
        f"{place}: {name} needs one verdict, pass or fail. Write that, and keep one row for it."
        for place, name in scans[scans.duplicated() | lines["qc"].isna()].dropna().items()
    ]
    if problems:
        raise InputError(*problems)
    return lines.assign(scan=scans).set_index("scan")


def offer_overrules(folder: Path) -> None:
    if not (folder / FILE_NAME).exists():
        write_text(folder / FILE_NAME, ",".join(COLUMNS) + "\n")


def overruled(
    results: Mapping[str, ScanResult], folders: Mapping[str, ScanFolder], overrules: pd.DataFrame
) -> dict[str, ScanResult]:
    """A scan that gave no usable image cannot be passed."""
    changed = dict(results)
    for scan, qc, reason in overrules[overrules.index.isin(list(results))].itertuples():
        result = results[scan]
        if qc == "fail":
            why = f": {reason}" if pd.notna(reason) else "."
            changed[scan] = replace(result, problem=f"Failed in {FILE_NAME}{why}")
        elif result.volumes or (result.files and folders[scan].space == "mni"):
            changed[scan] = replace(result, problem=None)
    return changed


def require_applied(manifest: Path, rows: pd.DataFrame, excluded: pd.DataFrame) -> None:
    """Refuse to train on verdicts that the user has overruled since."""
    path = manifest.with_name(FILE_NAME)
    if not path.exists() or "qc" not in rows or path.stat().st_mtime <= manifest.stat().st_mtime:
        return
    wanted = read_overrules(manifest.parent, rows, excluded)["qc"]
    present = rows.set_index("scan")["qc"].reindex(wanted.index).dropna()
    if differing := [scan for scan, qc in present.items() if qc != wanted[scan]]:
        raise InputError(
            f"{path} overrules {', '.join(differing)}, but {manifest.name} is older. Run "
            "`keras-ad preprocess` again: it keeps its finished work."
        )
