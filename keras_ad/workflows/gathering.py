"""From downloads to every scan that they hold. `manifest` and `run` both begin here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.manifest import exclusions, exclusions_path
from keras_ad.cohorts.people.labels import with_diagnosis
from keras_ad.cohorts.people.pooling import overlap_warning
from keras_ad.cohorts.people.selection import NO_IMAGE, set_aside
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.loose import with_images
from keras_ad.cohorts.sources.reading import read_sources
from keras_ad.cohorts.tables.faults import FAULTS, fault_list
from keras_ad.cohorts.tables.table import is_table, write_table
from keras_ad.errors import InputError
from keras_ad.progress import say
from keras_ad.settings.people import People

BLANKING = "To read impossible values as missing, and have them listed, add --blank-impossible."


@dataclass(frozen=True)
class Gathered:
    rows: pd.DataFrame
    excluded: pd.DataFrame
    imageless: pd.DataFrame
    """The rows that are in `excluded` for want of an image."""
    blanked: pd.DataFrame
    """`subject, scan, problem` for each impossible value in a row that is used."""


def gather_scans(
    sources: str | Path | Sequence[str | Path],
    out: Path,
    images: str | Path | None,
    aligned: bool,
    people: People,
) -> Gathered:
    """Every scan of the sources, with its image. Nobody is chosen yet."""
    _check_destination(out, ())
    download = Download(
        _paths(sources),
        aligned=aligned,
        max_gap_days=people.max_gap_days,
        unpack_to=out.parent.resolve() / f"{out.stem}.unpacked",
    )
    found = with_images(read_sources(download), images, download.unpack_to)
    _check_destination(out, [Path(file) for file in download.taken if is_table(file)])
    taken = len(download.taken)
    say(f"Recognised {taken:,} of {taken + len(download.files()):,} files.")
    for note in found.notes:
        say(note)
    rows = with_diagnosis(found.rows)
    if aligned:
        rows = rows.replace({"space": {"native": "aligned"}})
    rows = rows.sort_values(["subject", "scan"], ignore_index=True)

    # Where a cohort's images are there, a visit without one cannot be anybody's latest.
    has_image = rows.reindex(columns=["image"])["image"].notna()
    lacking = ~has_image & (rows["cohort"].isin(rows.loc[has_image, "cohort"]) | bool(images))
    if not has_image.any() and (unused := download.scans()):
        say(f"No image is used. If those like {unused[0]} are the scans, give them with --images.")
    blanked = _checked(rows[~lacking], people)
    rows = rows.drop(columns=FAULTS, errors="ignore")
    excluded = pd.concat([found.excluded, exclusions(rows[lacking], NO_IMAGE)])
    return Gathered(rows[~lacking], excluded, rows[lacking], blanked)


def write_blanked(blanked: pd.DataFrame, manifest: Path) -> None:
    path = manifest.with_suffix(".blanked.csv")
    if blanked.empty:
        path.unlink(missing_ok=True)
    else:
        write_table(blanked, path)
        say(f"Blanked {len(blanked)} impossible values, which {path.name} lists.")


def _checked(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    """The impossible values in rows that are used, if blanking them was asked for."""
    faults, problems = fault_list(rows), []
    if not faults.empty:
        faults = fault_list(rows[~rows["scan"].isin(set_aside(rows, people)["scan"])])
    if not faults.empty and not people.blank_impossible:
        problems += faults["problem"].to_list()
    if (overlap := overlap_warning(rows)) and not people.pool_oasis:
        problems.insert(0, f"{overlap} Use one release, or accept that with --pool-oasis.")
    if problems:
        blanking = "" if faults.empty or people.blank_impossible else BLANKING
        raise InputError(*problems, advice=blanking)
    return faults


def _paths(sources: str | Path | Sequence[str | Path]) -> tuple[Path, ...]:
    names = [sources] if isinstance(sources, str | Path) else sources
    if not names:
        raise InputError("No source was given. Name a cohort's table or folder.")
    paths = (Path(name).expanduser() for name in names)
    # A linked table is not followed: its images start from the folder that the user sees it in.
    resolved = (p.resolve() if p.is_dir() else p.parent.resolve() / p.name for p in paths)
    return tuple(dict.fromkeys(resolved))


def _check_destination(out: Path, tables: Sequence[Path]) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise InputError(f"--out {out}: must name a CSV file, such as manifest.csv.")
    written = [path for path in (out, exclusions_path(out)) if path.exists()]
    if any(table.exists() and table.samefile(path) for path in written for table in tables):
        raise InputError(f"--out {out}: would overwrite a source. Choose another name.")
