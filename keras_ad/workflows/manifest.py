"""From downloads to a manifest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts import summary
from keras_ad.cohorts.faults import FAULTS, fault_list
from keras_ad.cohorts.labels import with_diagnosis
from keras_ad.cohorts.manifest import exclusions, exclusions_path, write_exclusions, write_manifest
from keras_ad.cohorts.pooling import overlap_warning
from keras_ad.cohorts.selection import NO_IMAGE, choose_people, set_aside
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.loose import with_images
from keras_ad.cohorts.sources.reading import read_sources
from keras_ad.cohorts.tables import is_table, write_table
from keras_ad.errors import InputError
from keras_ad.files import write_text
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
        sources: Folders, archives and tables, each recognised by its content.
        out: The CSV to write. The exclusions of `M.csv` go to `M.excluded.csv`, the IDs of
            images still to download to `M.download.txt`, and blanked values to `M.blanked.csv`.
        images: A folder or a glob. Its scans go to the rows that have none, by the ID in their
            path. Rows that still have none are left out.
        aligned: The images already share a grid, and need no registration.
        people: Which scans to keep. With `balance`, `per_class` or `match`, only the people drawn
            for its task are written.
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
    wanted = _ids_to_download(found, people, seed)

    try:
        write_exclusions(left_out, out)
        write_manifest(rows, out)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}. Choose another place.") from error
    for line in summary.flow(left_out, rows) + summary.class_counts(selection, people):
        say(line)
    say(f"Wrote {out} and {exclusions_path(out).name}.")
    write_blanked(found.blanked, out)
    _write_download_list(wanted, out.with_suffix(".download.txt"))
    return out


def gather_scans(
    sources: str | Path | Sequence[str | Path],
    out: Path,
    images: str | Path | None,
    aligned: bool,
    people: People,
) -> Gathered:
    """Every scan of the sources, with its image. Nobody is chosen yet."""
    check_destination(out, ())
    download = Download(
        _paths(sources),
        aligned=aligned,
        max_gap_days=people.max_gap_days,
        unpack_to=out.parent.resolve() / f"{out.stem}.unpacked",
    )
    found = with_images(read_sources(download), images, download.unpack_to)
    check_destination(out, map(Path, filter(is_table, download.taken)))
    for note in [summary.files(len(download.taken), len(download.files())), *found.notes]:
        say(note)
    rows = with_diagnosis(found.rows)
    if aligned:
        rows = rows.replace({"space": {"native": "aligned"}})
    rows = rows.sort_values(["subject", "scan"], ignore_index=True)

    # Where a cohort's images are there, a visit without one cannot be anybody's latest.
    has_image = rows.reindex(columns=["image"])["image"].notna()
    lacking = ~has_image & (rows["cohort"].isin(rows.loc[has_image, "cohort"]) | bool(images))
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


def check_destination(out: Path, tables: Iterable[Path]) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise InputError(f"--out {out}: must name a CSV file, such as manifest.csv.")
    if {out.resolve(), exclusions_path(out).resolve()} & {table.resolve() for table in tables}:
        raise InputError(f"--out {out}: would overwrite a source. Choose another name.")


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
    return set_aside(rows, people)


def _ids_to_download(found: Gathered, people: People, seed: int) -> list[str]:
    """Of the images that are absent, those that the manifest would have if all were there."""
    rows = pd.concat([found.rows, found.imageless]).reset_index(drop=True)
    listed = rows.reindex(columns=["scan", "image", "image_id"])
    absent = listed[listed["image"].isna() & listed["image_id"].notna()]
    if absent.empty:
        return []
    as_if_there = rows.assign(image=listed["image"].astype("str").fillna(listed["image_id"]))
    unwanted = _not_chosen(as_if_there, people, seed)["scan"]
    return absent.loc[~absent["scan"].isin(unwanted), "image_id"].to_list()


def _write_download_list(ids: list[str], path: Path) -> None:
    if not ids:
        path.unlink(missing_ok=True)
        return
    # One line, as the Image ID field of LONI's search takes it.
    write_text(path, ",".join(ids) + "\n")
    say(f"{len(ids)} images are still to be downloaded. Their IDs are in {path.name}.")
