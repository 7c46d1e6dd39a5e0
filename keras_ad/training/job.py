"""One fold's work, described without Keras so that only the workers pay for loading it."""

from dataclasses import dataclass

from keras_ad.backend import configure
from keras_ad.data.examples import Examples
from keras_ad.quiet import silenced
from keras_ad.runs.folder import FoldFolder
from keras_ad.settings.study import Settings


@dataclass(frozen=True)
class FoldJob:
    number: int
    folder: FoldFolder
    settings: Settings
    train: Examples
    validation: Examples
    test: Examples
    threads: int


def run_fold_job(job: FoldJob) -> None:
    with silenced():
        configure(
            job.settings.model, precision=job.settings.training.precision, threads=job.threads
        )
        from keras_ad.training.fold import train_fold

        train_fold(job)
