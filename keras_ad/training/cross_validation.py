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


def fold_jobs(run: RunFolder, plan: Plan, workers: Workers) -> list[FoldJob]:
    threads = threads_of(workers, plan.settings)
    return [FoldJob.of(plan, fold, run.fold(fold), threads) for fold in plan.folds]


def train_folds(
    jobs: Sequence[FoldJob], workers: Workers, title: str = "Training"
) -> Iterator[tuple[FoldJob, Failure | None]]:
    """Train the folds that are not done yet, and yield each as it ends."""
    epochs = {
        job.folder: job.settings.training.epochs * (2 if job.settings.first_stage.depth else 1)
        for job in jobs
        if not job.folder.is_done
    }
    if not epochs:
        return
    waiting, unfinished = [job for job in jobs if job.folder in epochs], set(epochs)
    for folder in epochs:
        folder.clear()

    def show() -> None:
        to_come = sum(epochs[folder] - folder.epochs_done() for folder in unfinished)
        progress.update(sum(epochs.values()) - to_come, sum(epochs.values()))

    with Progress(title, sum(epochs.values()), "epochs at most") as progress:
        for job, failure in workers.run(run_fold_job, waiting, show):
            unfinished.remove(job.folder)
            epochs[job.folder] = job.folder.epochs_done()
            show()
            yield job, failure


def fold_probabilities(run: RunFolder, plan: Plan) -> dict[int, np.ndarray]:
    return {fold: np.array(read_json(run.fold(fold).probabilities)) for fold in plan.folds}
