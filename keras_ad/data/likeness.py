"""The same head under two IDs, found by what the images show."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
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
CACHE_VERSION = 2
GIB_PER_JOB = 0.3
SCANS_IN_THE_AVERAGE = 16


def alike_scans(rows: pd.DataFrame, cache: Path, jobs: int | None = None) -> pd.DataFrame:
    """Pairs of scans of different subjects that show the same head, the most alike first.

    `rows` has `subject, scan, image, space`; those without a readable image are ignored. The result
    has `COLUMNS`, with a likeness of 1 for identical voxels, and is kept in the folder `cache`.
    """
    if (rows := imaged(rows)).empty:
        return no_pairs()
    jobs = jobs or default_jobs(GIB_PER_JOB)
    rows = rows.sort_values("scan", ignore_index=True)
    contents = each_image(scan_hash, list(map(Path, rows["image"])), jobs)
    rows["content"] = [None if isinstance(each, Failure) else each for each in contents]
    rows = rows.dropna(subset="content", ignore_index=True)
    key = fingerprint(CACHE_VERSION, rows[["subject", "space", "content"]].to_dict("list"))
    if not (record := cache / f"alike-{key}.json").is_file():
        write_json(record, list(_pairs(rows, jobs)))
    return _table(rows, read_json(record))


def no_pairs() -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS, dtype="str").astype({"likeness": float})


def twins(rows: pd.DataFrame, alike: pd.DataFrame) -> pd.Series:
    """For each row, the first by name of all subjects whom these pairs link with its own."""
    people, names = pd.factorize(rows["subject"], sort=True)
    links = tuple(names.get_indexer(alike[side]) for side in ("subject_a", "subject_b"))
    graph = coo_array((np.ones(len(alike)), links), shape=(len(names),) * 2)
    _, groups = connected_components(graph, directed=False)
    return rows["subject"].groupby(groups[people]).transform("min")


def _table(rows: pd.DataFrame, pairs: Sequence[Pair]) -> pd.DataFrame:
    scans, subjects = rows["scan"], rows["subject"]
    table = pd.DataFrame(
        [(scans[a], scans[b], subjects[a], subjects[b], likeness) for a, b, likeness in pairs],
        columns=COLUMNS,
    ).astype(no_pairs().dtypes)
    table = table.sort_values("likeness", ascending=False, kind="stable")
    return table.drop_duplicates(["scan_a", "scan_b"], ignore_index=True)


def _pairs(rows: pd.DataFrame, jobs: int) -> Iterator[Pair]:
    hashes: dict[int, str] = {}
    # The products are small, and the images are already read side by side.
    with threadpool_limits(1), Progress("Looking for duplicates", len(rows), "scans") as progress:
        for _, group in rows.groupby(["space", are_slices(rows)], observed=True):
            read, details = _details(group, jobs, progress)
            hashes |= read
            places = list(read)
            for a, b, likeness in closest_pairs(details, rows.loc[places, "subject"]):
                if likeness >= SAME_HEAD:
                    yield places[a], places[b], round(likeness, 3)
    for _, same in rows["subject"].groupby(hashes):
        yield from ((a, b, 1.0) for a, b in combinations(same.index, 2) if same[a] != same[b])


def _details(
    rows: pd.DataFrame, jobs: int, progress: Progress
) -> tuple[dict[int, str], np.ndarray]:
    """For each readable image: the hash of its voxels, by row; and its detail."""
    images = list(map(Path, rows["image"]))
    step, heads = _some_heads(images)
    if not heads:
        return {}, np.empty((0, 0))
    average = Average.of(heads)

    def describe(image: Path) -> tuple[str, np.ndarray]:
        voxels, affine = _load(image)
        return voxel_hash(voxels), average.detail_of(Miniature.of(voxels, affine, step))

    hashes: dict[int, str] = {}
    details = np.empty((len(images), len(average.points)), np.float16)
    for row, outcome in zip(rows.index, each_image(describe, images, jobs), strict=True):
        if not isinstance(outcome, Failure):
            details[len(hashes)] = outcome[1]
            hashes[row] = outcome[0]
        progress.advance()
    return hashes, details[: len(hashes)]


def _some_heads(images: list[Path]) -> tuple[float, list[Miniature]]:
    step, heads = 0.0, []
    for place in np.random.default_rng(0).permutation(len(images)):
        try:
            voxels, affine = _load(images[place])
        except InputError:
            continue
        step = step or fitting_step(voxels, affine)
        heads.append(Miniature.of(voxels, affine, step))
        if len(heads) == SCANS_IN_THE_AVERAGE:
            break
    return step, heads


def _load(image: Path) -> tuple[np.ndarray, np.ndarray]:
    if is_slice(image):
        pixels = load_slice(image)
        return pixels, np.diag([1, 1, max(pixels.shape)]) / max(pixels.shape)
    scan = load_scan(image)
    return np.asarray(scan.dataobj), scan.affine
