"""What `asegstats2table` and `aparcstats2table` write, known by the first heading."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.cells import Quantity
from keras_ad.cohorts.faults import FAULTS
from keras_ad.cohorts.numbers import with_plain_numbers
from keras_ad.cohorts.sheets import WORKBOOKS, sheets
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.freesurfer_folders import TEMPLATE, run_name
from keras_ad.cohorts.sources.freesurfer_volumes import (
    DKT,
    measure_key,
    method,
    release,
    with_volumes,
)
from keras_ad.cohorts.tables import Table, read_table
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
MEASURE = Quantity(0, 10_000_000, "mm3")


def take_runs(download: Download) -> tuple[pd.DataFrame, list[str]]:
    """The `name`, volumes and `volumes_source` of each run, and notes for the user."""
    tables, notes = [], []
    for path in map(Path, download.files()):
        if (heading := _first_heading(path)) and (table := read_table(path, heading)):
            download.take([path])
            rows = _by_run(table, heading)
            if heading.lower().endswith("volume") and WANTED.intersection(rows.headings):
                tables.append((heading, rows))
            else:
                notes.append(
                    f"{path} is not used: it holds {heading}, and none of the volumes. Those come "
                    "from asegstats2table and aparcstats2table with --meas volume."
                )
    # aseg goes first, as in a subject folder.
    tables.sort(key=lambda pair: "aparc" in pair[0].lower())
    return _runs(tables) if tables else pd.DataFrame(), notes


def _first_heading(path: Path) -> str | None:
    if path.name.lower().endswith(NEVER_TABLES):
        return None
    with suppress(OSError, InputError):  # A table that cannot be read is reported elsewhere.
        if path.suffix.lower() in WORKBOOKS or _has_hint(path):
            lines = (line for sheet in sheets(path, top_only=True) for line in sheet.top)
            cells = (cell.strip() for line in lines if len(line) > 1 for cell in line[:2])
            return next(filter(FIRST_HEADING.fullmatch, cells), None)
    return None


def _has_hint(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(HINT.search(file.read(BYTES_FOR_HINT).replace(b"\0", b"")))


def _by_run(table: Table, heading: str) -> Table:
    """A row for each run, also after `--transpose`, with its `name` and the measures we use."""
    cells, headings = table.cells.dropna(subset=heading), dict(table.headings)
    if WANTED.intersection(map(measure_key, cells[heading])):
        file = cells.index[0].rpartition(", row ")[0]
        cells = cells.set_index(heading).rename(columns=headings).T
        headings = {name: name for name in [heading, *cells]}
        cells = cells.assign(**{heading: cells.index}).set_axis(f"{file}, run " + cells.index)
        cells = with_plain_numbers(cells.astype("str"))
    keys = {name: measure_key(name) for name in headings if USED.fullmatch(measure_key(name))}
    keys[heading] = "name"
    return Table(cells[list(keys)], {name: headings[name] for name in keys}).renamed(keys)


def _runs(tables: list[tuple[str, Table]]) -> pd.DataFrame:
    """The tables side by side. Of a measure that is in both, aseg's value counts."""
    places: dict[str, str] = {}
    measures: dict[str, dict[str, float]] = defaultdict(dict)
    faults, atlases, problems = defaultdict(list), {}, []
    # Desikan-Killiany goes before DKT.
    for heading, table in sorted(tables, key=lambda pair: "dkt" in pair[0].lower()):
        values = table.checked(dict.fromkeys(table.headings.keys() - {"name"}, MEASURE))
        (own, *_), is_dkt = sorted(WANTED.intersection(values)), "dkt" in heading.lower()
        for place, row in zip(values.index, values.to_dict("records"), strict=True):
            name, fault = _name(row.pop("name")), row.pop(FAULTS)
            if TEMPLATE.fullmatch(name) or (is_dkt and atlases.get(name) == ""):
                continue
            first = places.setdefault(name, place)
            if own in measures[name] and abs(measures[name][own] - row[own]) > 0:
                problems.append(
                    f"{place}: {name} has other volumes in {first}. Give only one of the two."
                )
            measures[name] = row | measures[name]
            faults[name] += [fault] if pd.notna(fault) else []
            if "entorhinal" in own:
                atlases[name] = DKT if is_dkt else ""
    if problems:
        raise InputError(*problems)
    runs = pd.DataFrame(
        [
            (name, method(release(found), atlases.get(name, "")), "\n".join(faults[name]) or None)
            for name, found in measures.items()
        ],
        index=list(places.values()),
        columns=["name", "volumes_source", FAULTS],
        dtype="str",
    )
    return with_volumes(runs, pd.DataFrame(list(measures.values()), runs.index))


def _name(text: str) -> str:
    """The tools repeat their arguments, which may be `P7/` or `P7/stats/aseg.stats`."""
    path = Path(text)
    return run_name(path.parent if path.suffix == ".stats" else path)
