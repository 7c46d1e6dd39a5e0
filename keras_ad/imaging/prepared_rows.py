"""A manifest's rows, with what preprocessing found."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from keras_ad.cohorts.columns import VOLUME_LIMITS
from keras_ad.cohorts.volumes import GIVEN, MEASURED, MEASUREMENTS, has_all_volumes
from keras_ad.imaging.scan_folders import FORMAT_VERSION, VOLUME_FILES, ScanFolder, ScanResult
from keras_ad.progress import say
from keras_ad.settings.preprocessing import Preprocessing

OUR_METHOD = "keras-ad"


def with_results(
    rows: pd.DataFrame,
    results: Mapping[str, ScanResult],
    folders: Mapping[str, ScanFolder],
    settings: Preprocessing,
) -> pd.DataFrame:
    """A registered scan's row points to its new files. Every other row keeps its own."""
    rows = rows.set_index("scan")
    registered = {scan: result for scan, result in results.items() if result.volumes}
    if registered:
        source = f"{OUR_METHOD} {FORMAT_VERSION} ({settings.size})"
        measured = _table({scan: _volumes(result, source) for scan, result in registered.items()})
        rows = _with_volumes(rows, measured, source)
    rows = _updated(rows, _table({scan: _files(folders[scan]) for scan in registered}))
    rows = _updated(rows, _table({scan: _verdict(result) for scan, result in results.items()}))
    return rows.reset_index()


def _verdict(result: ScanResult) -> dict[str, str]:
    return {"qc": "fail" if result.problem else "pass", "qc_reason": result.problem or ""}


def _files(folder: ScanFolder) -> dict[str, str]:
    files = {column: str(folder.path / name) for column, name in VOLUME_FILES.items()}
    return files | {"space": "mni", "original_image": str(folder.image)}


def _volumes(result: ScanResult, source: str) -> dict[str, Any]:
    """Those of a scan that failed QC mean nothing, and are left empty."""
    volumes = {name: _if_possible(name, round(mm3)) for name, mm3 in result.volumes.items()}
    cells = {**volumes, "volumes_source": source, "icv_source": result.icv_source}
    return dict.fromkeys(cells) if result.problem else cells


def _if_possible(name: str, mm3: int) -> int | None:
    """A scan that the user has passed may still have measured nonsense."""
    return mm3 if VOLUME_LIMITS[name].lowest <= mm3 <= VOLUME_LIMITS[name].highest else None


def _with_volumes(rows: pd.DataFrame, measured: pd.DataFrame, source: str) -> pd.DataFrame:
    """One method fills the volumes' columns, and the other stands beside them under a prefix."""
    given = rows.reindex(columns=MEASUREMENTS)
    if has_all_volumes(rows.loc[measured.index]):
        say("The manifest has all twelve volumes, and keeps them. Ours go to measured_* columns.")
        return _updated(rows, measured.add_prefix(MEASURED))
    is_ours = given["volumes_source"] == source
    theirs = given[~is_ours].dropna(axis="columns", how="all")
    if not theirs.empty:
        say("The manifest's own volumes move to given_* columns, so that methods are not mixed.")
    return _updated(_updated(rows.assign(**given[is_ours]), theirs.add_prefix(GIVEN)), measured)


def _table(cells: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(cells, orient="index")


def _updated(rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Write the cells that have a value, adding columns as needed."""
    before = rows.reindex(columns=cells.columns)
    return rows.assign(**{name: cells[name].combine_first(before[name]) for name in cells})
