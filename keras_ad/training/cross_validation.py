"""All folds, side by side."""

import numpy as np

from keras_ad.data.study import Study
from keras_ad.files import read_json
from keras_ad.jobs import Failure, cores, default_jobs, run_jobs
from keras_ad.progress import Progress
from keras_ad.runs.folder import RunFolder
from keras_ad.settings.study import Settings
from keras_ad.training.job import FoldJob, run_fold_job

GIB_PER_JOB = 2.0


def fold_jobs(run: RunFolder, study: Study, settings: Settings, workers: int) -> list[FoldJob]:
    # Twice a worker's share, so that the last folds can use the cores that the others have left.
    threads = min(cores(), 2 * max(1, cores() // workers))
    examples, jobs = study.examples(), []
    for number, fold in study.splits.groupby("fold"):
        roles = fold.set_index("subject")["role"].loc[study.selection.rows["subject"]].to_numpy()
        train, validation, test = (
            examples.take(roles == role) for role in ("train", "validation", "test")
        )
        jobs.append(FoldJob(number, run.fold(number), settings, train, validation, test, threads))
    return jobs


def worker_count(jobs: int | None, folds: int) -> int:
    return min(jobs or default_jobs(GIB_PER_JOB), folds)


def train_folds(jobs: list[FoldJob], workers: int) -> list[str]:
    """Train the folds that are not done yet. Returns a sentence for each one that failed."""
    waiting = [job for job in jobs if not job.folder.is_done]
    if not waiting:
        return []
    for job in waiting:
        job.folder.clear()
    with Progress("Training", _epochs(waiting)[1], "epochs at most") as progress:
        outcomes = run_jobs(
            run_fold_job, waiting, workers, lambda: progress.update(*_epochs(waiting))
        )
        return [
            f"Fold {job.number} failed. {outcome.reason}"
            for job, outcome in outcomes
            if isinstance(outcome, Failure)
        ]


def fold_probabilities(jobs: list[FoldJob]) -> dict[int, np.ndarray]:
    return {job.number: np.array(read_json(job.folder.probabilities)) for job in jobs}


def _epochs(jobs: list[FoldJob]) -> tuple[int, int]:
    """Epochs done, and epochs in all. The total falls when a fold stops early."""
    done = [
        len(read_json(job.folder.history)) if job.folder.history.exists() else 0 for job in jobs
    ]
    total = sum(
        epochs if job.folder.is_done else job.settings.training.epochs
        for job, epochs in zip(jobs, done, strict=True)
    )
    return sum(done), total
