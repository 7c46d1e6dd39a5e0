"""All folds, side by side."""

from collections.abc import Iterator, Sequence

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.files import read_json
from keras_ad.jobs import Failure, Workers
from keras_ad.progress import Progress
from keras_ad.runs.folder import RunFolder
from keras_ad.training.job import FoldJob, run_fold_job
from keras_ad.training.resources import threads_of


def fold_jobs(
    run: RunFolder, plan: Plan, workers: Workers, only: Sequence[int] = ()
) -> list[FoldJob]:
    threads = threads_of(workers, plan.settings)
    return [FoldJob.of(plan, fold, run.fold(fold), threads) for fold in only or plan.folds]


def train_folds(
    jobs: Sequence[FoldJob], workers: Workers, title: str = "Training"
) -> Iterator[tuple[FoldJob, Failure | None]]:
    """Train the folds that are not done yet, and yield each as it ends."""
    waiting = [job for job in jobs if not job.folder.is_done]
    for job in jobs:
        if job.folder.is_done:
            job.folder.remove_checkpoints()
        else:
            job.folder.clear()
    if not waiting:
        return
    steps = {job.folder: _most_epochs(job) or 1 for job in waiting}
    unit, unfinished = "epochs at most" if any(map(_most_epochs, waiting)) else "folds", set(steps)

    def show() -> None:
        to_come = sum(steps[folder] - folder.epochs_done() for folder in unfinished)
        progress.update(sum(steps.values()) - to_come, sum(steps.values()))

    with Progress(title, sum(steps.values()), unit) as progress:
        for job, failure in workers.run(run_fold_job, waiting, show):
            unfinished.remove(job.folder)
            if _most_epochs(job):
                steps[job.folder] = job.folder.epochs_done()
            show()
            yield job, failure


def _most_epochs(job: FoldJob) -> int:
    settings = job.settings
    stages = 0 if settings.recipe == "best" else 2 if settings.first_stage.depth else 1
    return stages * settings.training.epochs


def fold_probabilities(run: RunFolder, plan: Plan) -> dict[int, np.ndarray]:
    return {fold: np.array(read_json(run.fold(fold).probabilities)) for fold in plan.folds}
