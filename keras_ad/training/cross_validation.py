"""All folds, side by side."""

from collections.abc import Iterator, Sequence

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.files import read_json
from keras_ad.jobs import Failure, Workers, cores, default_jobs
from keras_ad.progress import Progress
from keras_ad.runs.folder import RunFolder
from keras_ad.training.job import FoldJob, run_fold_job

GIB_PER_JOB = 2.0


def worker_count(jobs: int | None, folds: int) -> int:
    return min(jobs or default_jobs(GIB_PER_JOB), folds)


def threads_of(workers: Workers) -> int:
    """Twice a worker's share, so that the last folds can use the cores that others have left."""
    return min(cores(), 2 * max(1, cores() // workers.count))


def fold_jobs(run: RunFolder, plan: Plan, workers: Workers) -> list[FoldJob]:
    return [FoldJob.of(plan, fold, run.fold(fold), threads_of(workers)) for fold in plan.folds]


def train_folds(
    jobs: Sequence[FoldJob], workers: Workers, title: str = "Training"
) -> Iterator[tuple[FoldJob, Failure | None]]:
    """Train the folds that are not done yet, and yield each as it ends."""
    epochs = {job.folder: job.settings.training.epochs for job in jobs if not job.folder.is_done}
    if not epochs:
        return
    waiting, unfinished = [job for job in jobs if job.folder in epochs], set(epochs)
    for folder in epochs:
        folder.clear()

    def show() -> None:
        to_come = sum(epochs[folder] - len(folder.epochs()) for folder in unfinished)
        progress.update(sum(epochs.values()) - to_come, sum(epochs.values()))

    with Progress(title, sum(epochs.values()), "epochs at most") as progress:
        for job, failure in workers.run(run_fold_job, waiting, show):
            unfinished.remove(job.folder)
            epochs[job.folder] = len(job.folder.epochs())
            show()
            yield job, failure


def fold_probabilities(run: RunFolder, plan: Plan) -> dict[int, np.ndarray]:
    return {fold: np.array(read_json(run.fold(fold).probabilities)) for fold in plan.folds}
