"""What `asegstats2table` and `aparcstats2table` write, known by the first heading."""

import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.freesurfer.folders import TEMPLATE, run_name
from keras_ad.cohorts.sources.freesurfer.volumes import (
    DKT,
    measure_key,
    method,
    release,
    with_volumes,
)
from keras_ad.cohorts.tables.cells import Quantity
from keras_ad.cohorts.tables.faults import FAULTS, faults_by
from keras_ad.cohorts.tables.sheets import WORKBOOKS, sheets
from keras_ad.cohorts.tables.table import Table, read_table
from keras_ad.errors import InputError

# Measure:volume, Measure:mean, lh.aparc.volume, rh.aparc.DKTatlas.thickness.
FIRST_HEADING = re.compile(r"(?i)measure[:.]\w+|[lr]h\.aparc\.[\w.]+")
HINT = re.compile(rb"(?i)measure[:.]|h\.aparc\.")
BYTES_FOR_HINT = 1024
# A download has too many of these to look into each.
NEVER_TABLES = (
    *(".nii", ".gz", ".mgz", ".mgh", ".hdr", ".img", ".dcm", ".ima", ".json", ".xml"),
    *(".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bval", ".bvec"),
)
# A table with none of these is of other structures, such as wmparc or the Destrieux atlas.
WANTED = frozenset({"lefthippocampus", "lhentorhinalvolume", "rhentorhinalvolume"})
USED = re.compile(r"(left|right|ctx|[lr]hentorhinal|brainseg(vol)?notvent$|etiv$|icv$).*|.*vol")
SUMMARY_ROW = r"(?i)total|sum|mean|average|median|sd|std"
MEASURE = Quantity(0, 10_000_000, "mm3")


def take_runs(download: Download) -> tuple[pd.DataFrame, list[str]]:
    """The `name`, volumes and `volumes_source` of each run, and notes for the user."""
    tables, notes = [], []
    for path in (
        Path(file) for file in download.files() if not file.lower().endswith(NEVER_TABLES)
    ):
        if (heading := _first_heading(path)) and (table := read_table(path, heading)):
            download.take([path])
            rows = _measures(_by_run(table, heading), heading)
            if heading.lower().endswith("volume") and WANTED.intersection(rows):
                tables.append(rows.assign(is_dkt="dkt" in heading.lower()))
            else:
                notes.append(
                    f"{path} is not used: it holds {heading}, and none of the volumes. Those come "
                    "from asegstats2table and aparcstats2table with --meas volume."
                )
    # Of a total that is in both, aseg's value counts.
    tables.sort(key=lambda rows: "lefthippocampus" not in rows)
    return _runs(pd.concat(tables)) if tables else pd.DataFrame(), notes


def _first_heading(path: Path) -> str | None:
    with suppress(OSError, InputError):  # A table that cannot be read is reported elsewhere.
        if path.suffix.lower() in WORKBOOKS or _has_hint(path):
            lines = (line for sheet in sheets(path, top_only=True) for line in sheet.top)
            cells = (cell.strip() for line in lines if len(line) > 1 for cell in line)
            return next(filter(FIRST_HEADING.fullmatch, cells), None)
    return None


def _has_hint(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(HINT.search(file.read(BYTES_FOR_HINT).replace(b"\0", b"")))


def _by_run(table: Table, heading: str) -> Table:
    """With a row for each run, also after `--transpose`."""
    cells = table.cells.dropna(subset=heading)
    if WANTED.isdisjoint(map(measure_key, cells[heading])):
        return Table(cells, table.headings)
    file = cells.index[0].rpartition(", row ")[0]
    cells = cells.set_index(heading).rename(columns=table.headings).T
    cells = cells.assign(**{heading: cells.index}).set_axis(f"{file}, run " + cells.index)
    return Table(cells.astype("str"), {name: name for name in cells})


def _measures(table: Table, heading: str) -> pd.DataFrame:
    """Each run's `name`, the measures that volumes are made of, and their `FAULTS`."""
    keys = {name: measure_key(name) for name in table.headings if name != heading}
    used = {name: key for name, key in keys.items() if USED.fullmatch(key)}
    values = table.checked(dict.fromkeys(used, MEASURE)).dropna(subset=[*used, FAULTS], how="all")
    names = values[heading].map(_name).astype("str")
    rows = values[[*used, FAULTS]].rename(columns=used).assign(name=names, place=values.index)
    return rows[~names.str.fullmatch(TEMPLATE) & ~names.str.fullmatch(SUMMARY_ROW)]


def _runs(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of one run side by side. Desikan-Killiany goes before the DKT atlas."""
    has_cortex = rows.filter(like="entorhinalvolume").notna().any(axis="columns")
    rows = rows[~(rows["is_dkt"] & rows["name"].isin(rows["name"][has_cortex & ~rows["is_dkt"]]))]
    if problems := _contradictions(rows):
        raise InputError(*problems)
    by_run = rows.groupby("name", sort=False)
    runs = by_run.first().assign(is_dkt=by_run["is_dkt"].any())
    runs[FAULTS] = faults_by(rows, "name")
    runs = runs.reset_index().set_index("place").rename_axis(None)
    measures = runs.drop(columns=["name", "is_dkt", FAULTS])
    sources = [
        method(release(measures.columns[has]), DKT if is_dkt else "")
        for has, is_dkt in zip(measures.notna().to_numpy(), runs["is_dkt"], strict=True)
    ]
    return with_volumes(runs[["name", FAULTS]].assign(volumes_source=sources), measures)


def _contradictions(rows: pd.DataFrame) -> list[str]:
    problems = []
    for measure in rows.columns.intersection(list(WANTED)):
        distinct = rows.dropna(subset=measure).drop_duplicates(["name", measure])
        repeated = distinct[distinct["name"].duplicated(keep=False)]
        problems += [
            f"{' and '.join(places)}: {name} has two sets of volumes. Give only one."
            for name, places in repeated.groupby("name")["place"]
        ]
    return problems


def _name(text: str) -> str:
    """The tools repeat their arguments, which may be `P7/` or `P7/stats/aseg.stats`."""
    path = Path(text)
    return run_name(path.parent if path.suffix == ".stats" else path)
