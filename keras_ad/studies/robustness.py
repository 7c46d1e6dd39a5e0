"""A run's predictions when its test people's images have the faults of `imaging/perturbations`."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from keras_ad.data.crops import cut_picture, cut_scan
from keras_ad.data.examples import NO_CROPS
from keras_ad.data.layout import Layout
from keras_ad.data.plan import Plan
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.slices import load_slice
from keras_ad.jobs import Workers
from keras_ad.runs.finished import FinishedRun
from keras_ad.training import cost
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob
from keras_ad.training.measuring import Arrays, measure_folds, prediction_tables

if TYPE_CHECKING:
    import keras

TITLES = ("Motion", "Bias field", "Noise", "Misalignment")
# Raise this when the same run would get other perturbations.
CACHE_VERSION = 1
SECONDS_TO_START_TORCHIO = 5
SECONDS_PER_IMAGE = 0.03
SECONDS_PER_VOXEL = 1.1e-6


def perturbed_predictions(
    run: FinishedRun, plan: Plan, workers: Workers
) -> dict[str, pd.DataFrame]:
    """For each fault, the first repeat of `predictions.csv`. Empty if the network sees no MRI."""
    if not plan.crops:
        return {}
    folds = plan.first_repeat
    layouts = {fold: plan.crops.layout.only(plan.regions(fold)) for fold in folds}
    tested = {fold: plan.members(fold, "test")[["image", "voxel_hash"]] for fold in folds}
    jobs = fold_jobs(run.folder, plan, workers, only=folds)
    key = CACHE_VERSION, run.config.data_fingerprint
    predict = partial(_predict_perturbed, layouts, tested)
    found = measure_folds("perturbed", "Perturbing images", predict, jobs, workers, *key)
    return prediction_tables(plan, found)


def robustness_seconds(plan: Plan, workers: int) -> float:
    """If none of the work is done yet."""
    if not plan.crops:
        return 0.0
    tested = [plan.members(fold, "test") for fold in plan.first_repeat]
    per_image = SECONDS_PER_IMAGE + SECONDS_PER_VOXEL * math.prod(plan.crops.layout.grid.shape)
    perturbing = sum(rows["image"].nunique() for rows in tested) * per_image
    predicting = sum(map(len, tested)) * len(TITLES) * cost.forward_seconds(plan)
    per_fold = cost.SECONDS_TO_START_A_FOLD + (perturbing + predicting) / len(tested)
    starting = cost.SECONDS_TO_START_A_WORKER + SECONDS_TO_START_TORCHIO
    return float(starting + math.ceil(len(tested) / workers) * per_fold)


def _predict_perturbed(
    layouts: dict[int, Layout], tested: dict[int, pd.DataFrame], job: FoldJob, model: "keras.Model"
) -> Arrays:
    """A few images at a time, so that no perturbed image is ever on disk."""
    from keras_ad.training.fold import predict, require_numbers

    test, size = job.test, job.settings.training.examples_at_once
    given = np.empty((len(TITLES), len(test), len(job.settings.people.classes)))
    if len(imageless := np.flatnonzero(test.crop_rows == NO_CROPS)):
        given[:, imageless] = predict(model, test.take(imageless), size)
    examples = _perturbed_examples(job, layouts[job.number], tested[job.number])
    while batch := list(islice(examples, size)):
        faults, places, mri = map(np.array, zip(*batch, strict=True))
        given[faults, places] = model(test.take(places).inputs() | {"mri": mri.astype(np.float32)})
    return dict(zip(TITLES, map(require_numbers, given), strict=True))


def _perturbed_examples(
    job: FoldJob, layout: Layout, tested: pd.DataFrame
) -> Iterator[tuple[int, int, np.ndarray]]:
    """The number of a fault, the place of a test example, and its image with that fault."""
    test = job.test
    for (image, voxel_hash), places in tested.groupby(["image", "voxel_hash"]).indices.items():
        # An image gets the same faults in every run that has this seed.
        rng = np.random.default_rng([job.settings.seed, int(voxel_hash, 16)])
        for fault, crops in enumerate(_perturbed_crops(Path(image), layout, rng)):
            for place in places:
                if test.slice_shape:
                    yield fault, place, crops[test.crop_rows[place] % len(crops), 0, :, :, None]
                else:
                    yield fault, place, crops


def _perturbed_crops(image: Path, layout: Layout, rng: np.random.Generator) -> list[np.ndarray]:
    from keras_ad.imaging.perturbations import perturbed_pictures, perturbed_scans

    if layout.source == "files":
        return [cut_picture(each, layout) for each in perturbed_pictures(load_slice(image), rng)]
    return [cut_scan(each, layout) for each in perturbed_scans(load_scan(image), rng)]
