"""A run's scores when its test people lack one modality, which the network had in training."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.evaluation.predictions import fold_scores, prediction_table
from keras_ad.files import file_hash, read_json, write_json
from keras_ad.jobs import Workers
from keras_ad.progress import Progress
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob


def scores_without(run: FinishedRun, plan: Plan, workers: Workers) -> dict[str, dict[str, Any]]:
    """By the modality that is missing."""
    jobs, classes = fold_jobs(run.folder, plan, workers), run.config.classes
    files = {job.number: _record(job) for job in jobs}
    if waiting := {str(job.folder.path): job for job in jobs if not files[job.number].exists()}:
        with Progress("Removing modalities", len(waiting), "folds") as progress:
            workers.finish(_predict_without, waiting, ended=lambda _: progress.advance())
    records = {fold: read_json(file) for fold, file in files.items()}
    scores = {}
    for modality in jobs[0].test.without_each_modality():
        by_fold = {fold: np.array(record[modality]) for fold, record in records.items()}
        predictions = prediction_table(plan.items, plan.splits, by_fold, classes)
        scores[modality] = fold_scores(predictions, classes)
    return scores


def _record(job: FoldJob) -> Path:
    return job.folder.path / f"without-{file_hash(job.folder.model)[:16]}.json"


def _predict_without(job: FoldJob) -> None:
    with job.backend():
        from keras_ad.models import load
        from keras_ad.training.fold import predict

        model, size = load(job.folder.model), job.settings.training.examples_at_once
        sets = job.test.without_each_modality()
        write_json(_record(job), {name: predict(model, sets[name], size) for name in sets})
