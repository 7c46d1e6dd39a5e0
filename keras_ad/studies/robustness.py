"""A run's predictions when its test people's images have the faults of `imaging/perturbations`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from keras_ad.data.crops import cut_picture, cut_scan
from keras_ad.data.examples import NO_CROPS
from keras_ad.data.layout import Layout
from keras_ad.data.plan import Plan
from keras_ad.evaluation.predictions import prediction_table
from keras_ad.files import file_hash, fingerprint, read_json, write_json
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.slices import load_slice
from keras_ad.jobs import Workers
from keras_ad.progress import Progress
from keras_ad.runs.finished import FinishedRun
from keras_ad.training import cost
from keras_ad.training.cross_validation import threads_of
from keras_ad.training.job import FoldJob

TITLES = ("Motion", "Bias field", "Noise", "Misalignment")
# Raise this when the same run would get other perturbations.
CACHE_VERSION = 1
SECONDS_TO_START_TORCHIO = 5
SECONDS_PER_IMAGE = 0.03
SECONDS_PER_VOXEL = 1.1e-6


@dataclass(frozen=True)
class PerturbingJob:
    fold: FoldJob
    layout: Layout
    tested: pd.DataFrame
    """The `image` and `voxel_hash` of each of the fold's test examples."""
    record: Path


def perturbed_predictions(
    run: FinishedRun, plan: Plan, workers: Workers
) -> dict[str, pd.DataFrame]:
    """For each fault, the first repeat of `predictions.csv`. Empty if the network sees no MRI."""
    if not plan.crops:
        return {}
    jobs = [_job(run, plan, plan.crops.layout, fold, workers) for fold in plan.first_repeat]
    if waiting := {str(job.fold.folder.path): job for job in jobs if not job.record.exists()}:
        with Progress("Perturbing images", len(waiting), "folds") as progress:
            workers.finish(_predict_perturbed, waiting, ended=lambda _: progress.advance())
    records = {job.fold.number: read_json(job.record) for job in jobs}
    return {
        title: prediction_table(
            plan.items,
            plan.splits,
            {fold: np.array(record[title]) for fold, record in records.items()},
            run.config.classes,
        )
        for title in TITLES
    }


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


def _job(
    run: FinishedRun, plan: Plan, layout: Layout, number: int, workers: Workers
) -> PerturbingJob:
    fold = FoldJob.of(plan, number, run.folder.fold(number), threads_of(workers, plan.settings))
    key = fingerprint(CACHE_VERSION, run.config.data_fingerprint, file_hash(fold.folder.model))
    return PerturbingJob(
        fold,
        layout.only(plan.regions(number)),
        plan.members(number, "test")[["image", "voxel_hash"]],
        fold.folder.path / f"perturbed-{key}.json",
    )


def _predict_perturbed(job: PerturbingJob) -> None:
    """A few images at a time, so that no perturbed image is ever on disk."""
    test, settings = job.fold.test, job.fold.settings
    given = np.empty((len(TITLES), len(test), len(settings.people.classes)))
    with job.fold.backend():
        from keras_ad.models import load
        from keras_ad.training.fold import predict

        model, size = load(job.fold.folder.model), settings.training.examples_at_once
        if len(imageless := np.flatnonzero(test.crop_rows == NO_CROPS)):
            given[:, imageless] = predict(model, test.take(imageless), size)
        examples = _perturbed_examples(job)
        while batch := list(islice(examples, size)):
            faults, places, mri = map(np.array, zip(*batch, strict=True))
            inputs = test.take(places).inputs() | {"mri": mri.astype(np.float32)}
            given[faults, places] = model(inputs)
    write_json(job.record, dict(zip(TITLES, given.tolist(), strict=True)))


def _perturbed_examples(job: PerturbingJob) -> Iterator[tuple[int, int, np.ndarray]]:
    """The number of a fault, the place of a test example, and its image with that fault."""
    test = job.fold.test
    for (image, voxel_hash), places in job.tested.groupby(["image", "voxel_hash"]).indices.items():
        # An image gets the same faults in every run that has this seed.
        rng = np.random.default_rng([job.fold.settings.seed, int(voxel_hash, 16)])
        for fault, crops in enumerate(_perturbed_crops(Path(image), job.layout, rng)):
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
