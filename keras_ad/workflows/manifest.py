"""From downloads to a manifest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts import summary
from keras_ad.cohorts.duplicates import duplicate_problems
from keras_ad.cohorts.faults import FAULTS, fault_list
from keras_ad.cohorts.images import find_scans
from keras_ad.cohorts.labels import with_diagnosis
from keras_ad.cohorts.manifest import exclusions, exclusions_path, write_exclusions, write_manifest
from keras_ad.cohorts.matching import match_images
from keras_ad.cohorts.selection import NO_IMAGE, choose_people, other_visits
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.reading import read_sources
from keras_ad.cohorts.tables import is_table
from keras_ad.errors import InputError
from keras_ad.progress import say
from keras_ad.settings.people import People


def manifest(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    images: str | Path | None = None,
    aligned: bool = False,
    people: People | None = None,
    seed: int = 0,
) -> Path:
    """Write the manifest of one or more cohorts, and beside it the scans left out, with reasons.

    By default everyone keeps one row: their latest scan, with a label if they have one. People
    whom the task cannot use stay in, so that one manifest serves every task.

    Args:
        sources: Hand-written manifests, BIDS folders, the OASIS-1 table and its download tree.
        out: The CSV to write. The exclusions of `M.csv` go to `M.excluded.csv`.
        images: A folder or a glob. Its scans go to the rows that have none, by the ID in their
            path. Rows that still have none are left out.
        aligned: The images already share a grid, and need no registration.
        people: Which visits to keep. With `balance` or `per_class`, only the people drawn for
            its task are written.
        seed: Decides who is drawn.

    Returns:
        The manifest's path.

    Raises:
        InputError: With every problem found. Nothing is written.
    """
    out, people = Path(out), people or People()
    found = gather_scans(sources, out, images, aligned, people)

    not_chosen = _not_chosen(found.rows, people, seed)
    rows = found.rows[~found.rows["scan"].isin(not_chosen["scan"])]
    left_out = pd.concat([found.excluded, not_chosen], ignore_index=True)
    selection = choose_people(rows, people, seed=seed, needs_image=False)

    _write(rows, left_out, out)
    for line in summary.flow(left_out, rows) + summary.class_counts(selection, people):
        say(line)
    say(f"Wrote {out} and {exclusions_path(out).name}.")
    return out


def gather_scans(
    sources: str | Path | Sequence[str | Path],
    out: Path,
    images: str | Path | None,
    aligned: bool,
    people: People,
) -> Found:
    """Every scan of the sources, with its image. Nobody is chosen yet."""
    download = Download(_paths(sources), aligned=aligned, max_gap_days=people.max_gap_days)
    found = read_sources(download)
    check_destination(out, map(Path, filter(is_table, download.taken)))
    for note in found.notes:
        say(note)
    if problems := fault_list(found.rows)["problem"].to_list():
        raise InputError(*problems)
    found = replace(found, rows=found.rows.drop(columns=FAULTS, errors="ignore"))
    rows, excluded = with_diagnosis(found.rows), found.excluded
    if files := found.images if images is None else find_scans(images):
        rows = _with_images(rows, files)
        excluded = pd.concat([excluded, exclusions(rows[rows["image"].isna()], NO_IMAGE)])
        rows = rows.dropna(subset="image")
    # In a cohort whose images are there, a visit without one cannot be anybody's latest.
    elif "image" in rows:
        lacking = rows["image"].isna() & rows["cohort"].isin(rows.dropna(subset="image")["cohort"])
        excluded, rows = pd.concat([excluded, exclusions(rows[lacking], NO_IMAGE)]), rows[~lacking]
    if aligned:
        rows = rows.replace({"space": {"native": "aligned"}})
    rows = rows.sort_values(["subject", "scan"], ignore_index=True)
    return replace(found, rows=rows, excluded=excluded)


def _paths(sources: str | Path | Sequence[str | Path]) -> tuple[Path, ...]:
    names = [sources] if isinstance(sources, str | Path) else sources
    if not names:
        raise InputError("No source was given. Name a cohort's table or folder.")
    paths = (Path(name).expanduser() for name in names)
    # A linked table is not followed: its images start from the folder that the user sees it in.
    resolved = (p.resolve() if p.is_dir() else p.parent.resolve() / p.name for p in paths)
    return tuple(dict.fromkeys(resolved))


def check_destination(out: Path, tables: Iterable[Path]) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise InputError(f"--out {out}: must name a CSV file, such as manifest.csv.")
    if {out.resolve(), exclusions_path(out).resolve()} & {table.resolve() for table in tables}:
        raise InputError(f"--out {out}: would overwrite a source. Choose another name.")


def _with_images(rows: pd.DataFrame, files: Sequence[str]) -> pd.DataFrame:
    own = rows.reindex(columns=["image"])["image"].astype("str")
    if own.notna().all():
        raise InputError(
            "Every row already names its image, so the other scans would go unused. "
            "Leave them out, or empty the column image."
        )
    matched = match_images(rows[own.isna()], files)
    if matched.isna().all():
        raise InputError(
            f"No scan has an ID from the table in its path: the files are like {files[0]}, the IDs "
            f"like {rows['subject'].iloc[0]}. Rename either, or add a column called image."
        )
    if unused := sorted(set(map(str, files)) - set(matched)):
        say(f"{len(unused)} of {len(files)} image files belong to no row, such as {unused[0]}.")
    rows = rows.assign(image=own.fillna(matched))
    if problems := duplicate_problems(rows):
        raise InputError(*problems)
    return rows


def _not_chosen(rows: pd.DataFrame, people: People, seed: int) -> pd.DataFrame:
    if people.draws_a_sample:
        has_images = "image" in rows and rows["image"].notna().any()
        selection = choose_people(rows, people, seed=seed, needs_image=has_images)
        if selection.rows.empty:
            raise InputError(
                *summary.class_counts(selection, people),
                "Add a cdr or diagnosis column, or do not ask for balancing.",
            )
        return selection.excluded
    return other_visits(rows, people)


def _write(rows: pd.DataFrame, excluded: pd.DataFrame, out: Path) -> None:
    try:
        write_exclusions(excluded, out)
        write_manifest(rows, out)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}. Choose another place.") from error
