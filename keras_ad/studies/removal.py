"""A run's scores when its test people lack one modality, which the network had in training."""

from typing import TYPE_CHECKING, Any

from keras_ad.data.plan import Plan
from keras_ad.evaluation.predictions import fold_scores
from keras_ad.jobs import Workers
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob
from keras_ad.training.measuring import measure_folds, prediction_tables

if TYPE_CHECKING:
    import keras


def scores_without(run: FinishedRun, plan: Plan, workers: Workers) -> dict[str, dict[str, Any]]:
    """By the modality that is missing."""
    jobs = fold_jobs(run.folder, plan, workers)
    found = measure_folds("without", "Removing modalities", _predict_without, jobs, workers)
    tables = prediction_tables(plan, found)
    return {modality: fold_scores(table, run.config.classes) for modality, table in tables.items()}


def _predict_without(job: FoldJob, model: "keras.Model") -> dict[str, list[list[float]]]:
    from keras_ad.training.fold import predict

    sets, size = job.test.without_each_modality(), job.settings.training.examples_at_once
    return {modality: predict(model, examples, size) for modality, examples in sets.items()}
