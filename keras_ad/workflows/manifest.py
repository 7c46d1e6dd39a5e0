"""From downloads to a manifest."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.disk.images import UNPACKED
from keras_ad.cohorts.manifest import exclusions_path, write_exclusions, write_manifest
from keras_ad.cohorts.people import summary
from keras_ad.cohorts.people.selection import choose_people, set_aside
from keras_ad.errors import InputError
from keras_ad.files import remove_drafts, write_text
from keras_ad.progress import say
from keras_ad.settings.people import People
from keras_ad.workflows.gathering import Gathered, gather_scans, write_blanked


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
        InputError: With every problem found. No manifest is written.
    """
    out, people = Path(out), people or People()
    found = gather_scans(sources, out, images, aligned, people)
    remove_drafts(out.with_suffix(UNPACKED))

    wanted, download_list = _ids_to_download(found, people, seed), out.with_suffix(".download.txt")
    try:
        not_chosen = _not_chosen(found.rows, people, seed)
    except InputError:
        # The images that are still to come may fill a class that is short now.
        if wanted:
            _write_download_list(wanted, download_list)
        raise
    rows = found.rows[~found.rows["scan"].isin(not_chosen["scan"])]
    left_out = pd.concat([found.excluded, not_chosen], ignore_index=True)
    selection = choose_people(rows, people, seed=seed, needs_image=False)

    try:
        write_exclusions(left_out, out)
        write_manifest(rows, out)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}. Choose another place.") from error
    for line in summary.flow(left_out, rows) + summary.class_counts(selection, people):
        say(line)
    say(f"Wrote {out} and {exclusions_path(out).name}.")
    write_blanked(found.blanked, out)
    _write_download_list(wanted, download_list)
    return out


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
    say(f"Images still to download: {len(ids)}. Their IDs are in {path.name}.")
