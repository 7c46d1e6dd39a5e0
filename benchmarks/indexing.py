"""Time `keras-ad manifest` on an invented ADNI download, and on one ten times as large.

The images are empty files, so the command would fail if it opened one.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import COMMAND, Bench, cost_of
from table import Row

VISITS = 4
OTHER_COLUMNS = 40  # ADNI's forms are wide.
SERIES = "MPR__GradWarp__B1_Correction__N3__Scaled"


def write_download(folder: Path, scans: int) -> int:
    """Five tables with a row for each scan. Returns the number of their rows."""
    rng, number = np.random.default_rng(0), np.arange(scans)
    rid, visit = pd.Series(number // VISITS + 1), pd.Series(number % VISITS)
    ptid = "999_S_" + rid.astype(str).str.zfill(4)
    scanned = pd.Timestamp("2006-01-01") + pd.to_timedelta(rid % 900 + 365 * visit, "D")
    for image, (person, date) in enumerate(zip(ptid, scanned, strict=True), start=1):
        series = folder / "ADNI" / person / SERIES / f"{date:%Y-%m-%d}_10_00_00.0" / f"I{image}"
        series.mkdir(parents=True)
        (series / f"ADNI_{person}_MR_{SERIES}_Br_20080101120000000_S{image}_I{image}.nii").touch()

    stage = rng.integers(3, size=scans)
    forms = {
        "CDR": {"CDGLOBAL": stage / 2, "CDRSB": stage * 2},
        "MMSE": {"MMSCORE": 30 - 4 * stage},
        "FAQ": {"FAQTOTAL": 5 * stage},
        "DXSUM": {"DIAGNOSIS": stage + 1, "DXDDUE": 1},
        "PTDEMOG": {"PTGENDER": rid % 2 + 1, "PTDOB": "06/1935"},
    }
    items = {f"ITEM{n}": rng.integers(-1, 4, size=scans) for n in range(OTHER_COLUMNS)}
    for name, values in forms.items():
        seen = scanned + pd.to_timedelta(rng.integers(-60, 60, size=scans), "D")
        keys = {
            "PHASE": "ADNI1",
            "PTID": ptid,
            "RID": rid,
            "VISCODE": "m" + (12 * visit).astype(str),
        }
        date = {"EXAMDATE" if name == "DXSUM" else "VISDATE": seen}
        table = pd.DataFrame(keys | date | values | items)
        table.to_csv(folder / f"{name}_05Mar2025.csv", index=False)
    return len(forms) * scans


def rows(bench: Bench) -> Iterator[Row]:
    for scans in [200] if bench.toy else [20_000, 200_000]:
        download, out = bench.work / f"download-{scans}", bench.work / f"manifest-{scans}.csv"
        table_rows = write_download(download, scans)
        cost = cost_of(COMMAND, "manifest", download, "--out", out)
        if len(pd.read_csv(out).dropna(subset=["cdr", "image"])) != scans // VISITS:
            sys.exit("The manifest does not have everyone.")
        yield Row("`manifest`", f"ADNI: {scans:,} scans, {table_rows:,} table rows", str(cost))
