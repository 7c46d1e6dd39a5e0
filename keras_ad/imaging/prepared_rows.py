"""A manifest's rows, with what preprocessing found."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from keras_ad.cohorts.columns import PAPER_VOLUMES, VOLUMES
from keras_ad.imaging.scan_folders import FORMAT_VERSION, VOLUME_FILES, ScanFolder, ScanResult
from keras_ad.progress import say
from keras_ad.settings.preprocessing import Preprocessing

MEASUREMENTS = [*VOLUMES, "volumes_source"]


def with_results(
    rows: pd.DataFrame,
    results: Mapping[str, ScanResult],
    folders: Mapping[str, ScanFolder],
    settings: Preprocessing,
) -> pd.DataFrame:
    """A registered scan's row points to its new files. Every other row keeps its own."""
    rows = rows.set_index("scan")
    measured = pd.DataFrame.from_dict(
        {scan: _volumes(result, settings) for scan, result in results.items() if result.volumes},
        orient="index",
    )
    if not measured.empty:
        rows = _with_volumes(rows, measured)
    found = {
        scan: _verdict(result) | (_files(folders[scan]) if result.volumes else {})
        for scan, result in results.items()
    }
    for name, values in pd.DataFrame.from_dict(found, orient="index").items():
        rows[name] = values.combine_first(rows[name]) if name in rows else values
    return rows.reset_index()


def _verdict(result: ScanResult) -> dict[str, str]:
    return {"qc": "fail" if result.problem else "pass", "qc_reason": result.problem or ""}


def _files(folder: ScanFolder) -> dict[str, str]:
    files = {column: str(folder.path / name) for column, name in VOLUME_FILES.items()}
    return files | {"space": "mni", "original_image": str(folder.image)}


def _volumes(result: ScanResult, settings: Preprocessing) -> dict[str, Any]:
    """Those of a scan that failed QC mean nothing, and are left empty."""
    cells = {
        **{name: round(mm3) for name, mm3 in result.volumes.items()},
        "volumes_source": f"keras-ad {FORMAT_VERSION} ({settings.size})",
        "icv_source": result.icv_source,
    }
    return dict.fromkeys(cells) if result.problem else cells


def _with_volumes(rows: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """One method fills the volumes' columns, and the other stands beside them under a prefix."""
    given = rows.reindex(columns=MEASUREMENTS)
    if given.loc[measured.index, list(PAPER_VOLUMES)].notna().all(axis=None):
        say("The manifest has all twelve volumes, and keeps them. Ours go to measured_* columns.")
        return rows.assign(**measured.add_prefix("measured_"))
    given = given.dropna(axis="columns", how="all")
    if not given.empty:
        say("The manifest's own volumes move to given_* columns, so that methods are not mixed.")
    return rows.assign(**given.add_prefix("given_"), **measured)
