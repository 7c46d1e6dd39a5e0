"""The same head under two IDs, found by what the images show."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from keras_ad.data.images import each_image, voxel_hash
from keras_ad.data.items import are_slices, imaged
from keras_ad.data.likeness_scores import SAME_HEAD, Pair, closest_pairs
from keras_ad.errors import InputError
from keras_ad.files import fingerprint, read_json, write_json
from keras_ad.imaging.miniatures import Average, Miniature, fitting_step
from keras_ad.imaging.scans import load_scan, scan_hash
from keras_ad.imaging.slices import is_slice, load_slice
from keras_ad.jobs import Failure, default_jobs
from keras_ad.progress import Progress

COLUMNS = ["scan_a", "scan_b", "subject_a", "subject_b", "likeness"]
# Raise this when the same images would give other pairs.
CACHE_VERSION = 7
GIB_PER_JOB = 0.3
SCANS_IN_THE_AVERAGE = 16
SCANS_THAT_CHOOSE_THE_STEP = 3


def alike_scans(rows: pd.DataFrame, cache: Path, jobs: int | None = None) -> pd.DataFrame:
    """Pairs of scans of different subjects that show the same head, the most alike first.

    `rows` has `subject, scan, image, space`; those without a readable image are ignored. The result
    has `COLUMNS`, with a likeness of 1 for identical voxels, and is kept in the folder `cache`.
    Its `attrs["compared"]` counts the images that could be read.
    """
    if (rows := imaged(rows)).empty:
        return no_pairs()
    jobs = jobs or default_jobs(GIB_PER_JOB)
    rows = rows.sort_values("scan", ignore_index=True)
    contents = each_image(scan_hash, list(map(Path, rows["image"])), jobs)
    rows["content"] = [None if isinstance(each, Failure) else each for each in contents]
    rows = rows.dropna(subset="content", ignore_index=True)
    key = fingerprint(CACHE_VERSION, rows[["subject", "space", "content"]].to_dict("list"))
    record = cache / f"alike-{key}.json"
    with suppress(FileNotFoundError, ValueError):
        return _table(rows, read_json(record), len(rows))
    pairs, hashes = _alike(rows, jobs)
    for _, same in rows["subject"].groupby(hashes):
        pairs += [(a, b, 1.0) for a, b in combinations(same.index, 2) if same[a] != same[b]]
    # What could not be read now may be readable the next time.
    if len(hashes) == len(rows):
        write_json(record, pairs)
    return _table(rows, pairs, len(hashes))


def no_pairs() -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS, dtype="str").astype({"likeness": float})


def _table(rows: pd.DataFrame, pairs: Sequence[Pair], compared: int) -> pd.DataFrame:
    scans, subjects = rows["scan"], rows["subject"]
    table = pd.DataFrame(
        [(scans[a], scans[b], subjects[a], subjects[b], likeness) for a, b, likeness in pairs],
        columns=COLUMNS,
    ).astype(no_pairs().dtypes)
    table = table.sort_values("likeness", ascending=False, kind="stable")
    table = table.drop_duplicates(["scan_a", "scan_b"], ignore_index=True)
    table.attrs["compared"] = compared
    return table


def _alike(rows: pd.DataFrame, jobs: int) -> tuple[list[Pair], dict[int, str]]:
    """By the rows' numbers: the pairs that show one head, and the hash of each readable image."""
    pairs: list[Pair] = []
    hashes: dict[int, str] = {}
    with Progress("Looking for duplicates", len(rows), "scans") as progress:
        for _, group in rows.groupby(["space", are_slices(rows)], observed=True):
            read, details = details_of(group["image"], jobs, progress.advance)
            hashes |= read
            places = list(read)
            pairs += [
                (places[a], places[b], round(likeness, 3))
                for a, b, likeness in closest_pairs(details, rows.loc[places, "subject"])
                if likeness >= SAME_HEAD
            ]
    return pairs, hashes


def details_of(
    images: pd.Series, jobs: int, advance: Callable[[], None] = lambda: None
) -> tuple[dict[int, str], np.ndarray]:
    """For each readable image: the hash of its voxels, by its index; and a row of its detail."""
    paths = list(map(Path, images))
    sample = islice(_readable_in_random_order(paths), SCANS_IN_THE_AVERAGE)
    if not (first := list(islice(sample, SCANS_THAT_CHOOSE_THE_STEP))):
        return {}, np.empty((0, 0))
    step = float(np.median([fitting_step(*image) for image in first]))

    def describe(image: Path) -> tuple[str, np.ndarray]:
        voxels, affine = _load(image)
        return voxel_hash(voxels), average.detail_of(Miniature.of(voxels, affine, step))

    hashes: dict[int, str] = {}
    # The products are small, and the images are already taken side by side.
    with threadpool_limits(1):
        average = Average.of([Miniature.of(*image, step) for image in chain(first, sample)])
        details = np.empty((len(paths), len(average.points)), np.float16)
        for row, outcome in zip(images.index, each_image(describe, paths, jobs), strict=True):
            if not isinstance(outcome, Failure):
                details[len(hashes)] = outcome[1]
                hashes[row] = outcome[0]
            advance()
    return hashes, details[: len(hashes)]


def _readable_in_random_order(images: list[Path]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for place in np.random.default_rng(0).permutation(len(images)):
        with suppress(InputError):
            yield _load(images[place])


def _load(image: Path) -> tuple[np.ndarray, np.ndarray]:
    """With an affine, by which every picture is 1 along its longer side."""
    if is_slice(image):
        pixels = load_slice(image)
        return pixels, np.diag([1, 1, max(pixels.shape)]) / max(pixels.shape)
    scan = load_scan(image)
    return np.asarray(scan.dataobj), scan.affine
