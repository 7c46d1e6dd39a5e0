"""What each fold's model makes of its test people: attention, or the evidence of `best`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.explanations.importance import Importance
from keras_ad.jobs import Workers
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob
from keras_ad.training.measuring import Arrays, measure_folds

if TYPE_CHECKING:
    import keras

EXAMPLES_AT_ONCE = 64


def measure_importance(run: FinishedRun, plan: Plan, shuffles: int, workers: Workers) -> Importance:
    if shuffles < 1:
        raise InputError(f"--shuffles is {shuffles}. Give 1 or more.")
    jobs, probe = fold_jobs(run.folder, plan, workers), partial(_attention, shuffles)
    found = measure_folds("attention", "Explaining", probe, jobs, workers, shuffles)
    return Importance.of(plan, found)


def measure_evidence(run: FinishedRun, plan: Plan, workers: Workers) -> dict[int, Arrays]:
    """By fold, for the first repeat."""
    jobs = fold_jobs(run.folder, plan, workers, only=plan.first_repeat)
    return measure_folds("evidence", "Explaining", _evidence, jobs, workers)


def _attention(shuffles: int, job: FoldJob, model: "keras.Model") -> Arrays:
    from keras_ad.explanations.attention import probe_fold

    settings = job.settings
    return probe_fold(model, job.test, settings.training.batch_size, shuffles, settings.seed)


def _evidence(job: FoldJob, probe: "keras.Model") -> Arrays:
    from keras_ad.explanations.evidence import evidence, frozen_part
    from keras_ad.training.outputs import with_outputs_of

    if job.test.crops_file:
        job = with_outputs_of(frozen_part(probe), job, "<f4")
    parts = [evidence(probe, part) for part in job.test.in_parts(EXAMPLES_AT_ONCE)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
