"""The subject folders of FreeSurfer and FastSurfer, read from their `.stats` files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.freesurfer.volumes import (
    DKT,
    SIDES,
    measure_key,
    method,
    release,
    with_volumes,
)
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import is_table

# In each, the first that a folder has is read. FastSurfer has only the later ones until it has
# made surfaces.
SEGMENTATIONS = ("aseg.stats", "aseg+DKT.stats", "aseg+DKT.VINN.stats")
PARCELLATIONS = ("aparc.stats", "aparc.DKTatlas.mapped.stats", "aparc.DKTatlas.stats")
FASTSURFER_FILES = frozenset({*SEGMENTATIONS[1:], f"lh.{PARCELLATIONS[1]}"})
STATS_FILES = (*SEGMENTATIONS, *(f"{h}.{name}" for h in SIDES.values() for name in PARCELLATIONS))
# Files that were copied to one folder have the subject in front: P7_aseg.stats.
STATS_NAME = re.compile(rf"(?:(.+?)[._-])??({'|'.join(map(re.escape, STATS_FILES))})")
SIGNS_OF_A_RUN = (f"{os.sep}mri{os.sep}orig.mgz", f"{os.sep}scripts{os.sep}recon-all.log")
TEMPLATE = re.compile(r"fsaverage\w*|[lr]h\.EC_average|cvs_avg35\w*|V1_average")
NOT_A_NAME = re.compile(
    r"(?i)ses-[^_]+|(free|fast)surfer[\d._v-]*|fs|recon(-all)?|output|anat|t1w?"
)

MEASURE = re.compile(r"\n# Measure ([^,\n]+), *([^,\s]+).*[ ,]([^,\s]+), *mm\^3")
STRUCTURE = re.compile(r"Left-|Right-|ctx-|entorhinal")
VERSION = re.compile(r"\n# (cvs|FastSurfer)_version +v?(\d+\.\d+[\w.+-]*)")
ROW_COUNT = re.compile(r"\n# NRows +(\d+)")


@dataclass
class _Stats:
    measures: dict[str, float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def take_runs(download: Download) -> tuple[pd.DataFrame, list[str]]:
    """The `name`, volumes and `volumes_source` of each run, and notes for the user."""
    files: dict[tuple[Path, str], dict[str, str]] = defaultdict(dict)
    for file in download.files(".stats"):
        parent, name = os.path.split(file)
        if match := STATS_NAME.fullmatch(name):
            files[Path(parent), match[1] or ""][match[2]] = file
    if not files:
        return pd.DataFrame(), []
    finished = {str(folder.parent) for folder, _ in files if folder.name == "stats"}
    begun = {str(Path(file).parents[1]) for file in download.files(*SIGNS_OF_A_RUN)}
    download.take(file for own in files.values() for file in own.values())
    download.take(_inside(finished | begun, download.files()))

    runs, measures = {}, []
    for (folder, prefix), own in files.items():
        if not TEMPLATE.fullmatch(name := prefix or run_name(folder)):
            stats, source = _read_run(own)
            problems = "\n".join(stats.problems) or None
            runs[str(folder / prefix)] = {"name": name, "volumes_source": source, FAULTS: problems}
            measures.append(stats.measures)
    table = pd.DataFrame.from_dict(runs, orient="index", dtype="str")
    return with_volumes(table, pd.DataFrame(measures, table.index)), _unfinished(begun - finished)


def run_name(folder: Path) -> str:
    """That of the subject folder, with the session if a folder nearby names it."""
    nearest = folder.parts[:-1] if folder.name == "stats" else folder.parts
    name = next((part for part in reversed(nearest) if not NOT_A_NAME.fullmatch(part)), folder.name)
    sessions = [part for part in nearest[-3:] if part.startswith("ses-")]
    return f"{name}_{sessions[-1]}" if sessions and "ses-" not in name else name


def _inside(runs: set[str], files: Iterable[str]) -> list[str]:
    """What lies in these folders or in a template's, apart from a user's own tables."""

    @cache
    def is_inside(folder: str) -> bool:
        parent, name = os.path.split(folder)
        return folder in runs or bool(TEMPLATE.fullmatch(name) or (name and is_inside(parent)))

    return [file for file in files if is_inside(os.path.split(file)[0]) and not is_table(file)]


def _unfinished(folders: set[str]) -> list[str]:
    if own := sorted(folder for folder in folders if not TEMPLATE.fullmatch(Path(folder).name)):
        return [f"{len(own)} FreeSurfer folders have no stats, and so no volumes: {own[0]} is one."]
    return []


def _read_run(files: Mapping[str, str]) -> tuple[_Stats, str]:
    stats, atlas = _Stats(), ""
    segmentation = next(filter(files.__contains__, SEGMENTATIONS), None)
    if segmentation:
        _read_into(stats, files[segmentation], _segmentation)
    for name in PARCELLATIONS:
        if sides := [side for side in SIDES.values() if f"{side}.{name}" in files]:
            atlas = DKT if "DKT" in name else ""
            for side in sides:
                _read_into(stats, files[f"{side}.{name}"], partial(_parcellation, side))
            break

    version = stats.versions.get("cvs")
    freesurfer = f"FreeSurfer {version}" if version else release(stats.measures)
    if "FastSurfer" in stats.versions:
        tool = f"FastSurfer {stats.versions['FastSurfer']}"
    elif FASTSURFER_FILES.isdisjoint(files):
        tool = freesurfer
    else:
        tool = f"FastSurfer with {freesurfer}" if segmentation == "aseg.stats" else "FastSurfer"
    if segmentation in FASTSURFER_FILES:
        return stats, method(tool, "segmentation only", DKT)
    return stats, method(tool, atlas)


def _read_into(stats: _Stats, file: str, measures_in: Callable[[str], dict[str, str]]) -> None:
    try:
        # The patterns find a line by the break before it, which the first line needs too.
        text = "\n" + Path(file).read_bytes().decode(errors="replace")
        stats.measures |= {measure_key(name): float(mm3) for name, mm3 in measures_in(text).items()}
        stats.versions = dict(VERSION.findall(text)) | stats.versions
    except OSError as error:
        stats.problems.append(f"{file}: {error.strerror}. Copy the file again.")
    except (ValueError, LookupError):
        stats.problems.append(f"{file}: cut off or damaged. Copy it again, or run its step again.")


def _segmentation(text: str) -> dict[str, str]:
    totals = MEASURE.findall(text)
    # The long name repeats (Cortex), so the short one comes later and wins.
    by_name = {long: mm3 for long, _, mm3 in totals} | {short: mm3 for _, short, mm3 in totals}
    return by_name | _column(text, "Volume_mm3")


def _parcellation(side: str, text: str) -> dict[str, str]:
    return {f"{side}_{name}_volume": mm3 for name, mm3 in _column(text, "GrayVol").items()}


def _column(text: str, heading: str) -> dict[str, str]:
    """By structure, for those that volumes are made of."""
    comments, _, table = text.partition("# ColHeaders")
    header, *lines = table.strip().splitlines()
    headings, promised = header.split(), ROW_COUNT.search(comments)
    name_at, value_at = headings.index("StructName"), headings.index(heading)
    if len(lines) < int(promised[1] if promised else 1) or len(lines[-1].split()) < len(headings):
        raise ValueError("cut off")
    return {row[name_at]: row[value_at] for row in map(str.split, filter(STRUCTURE.search, lines))}
