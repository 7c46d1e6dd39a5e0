"""One fold's work, described without Keras so that only the workers pay for loading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from keras_ad.backend import configure
from keras_ad.data.examples import Examples
from keras_ad.data.plan import Plan
from keras_ad.quiet import silenced
from keras_ad.runs.folder import FoldFolder
from keras_ad.settings.study import Settings

MOST_VIEWS = 8


@dataclass(frozen=True)
class FoldJob:
    number: int
    folder: FoldFolder
    settings: Settings
    train: Examples
    validation: Examples
    test: Examples
    """Empty in a search, which keeps only the learning curves."""
    threads: int
    views: int = 1
    """How many kinds of slice `--recipe best` tells apart."""

    @classmethod
    def of(cls, plan: Plan, number: int, folder: FoldFolder, threads: int) -> "FoldJob":
        train, validation, test = (
            plan.examples(number, role) for role in ("train", "validation", "test")
        )
        settings = plan.settings.changed({"training.precision": plan.precision})
        return cls(number, folder, settings, train, validation, test, threads, _views(plan))

    @contextmanager
    def backend(self) -> Iterator[None]:
        with silenced():
            precision = self.settings.training.precision
            configure(self.settings.model, precision=precision, threads=self.threads)
            yield


def _views(plan: Plan) -> int:
    if not plan.on_slices or plan.settings.recipe != "best":
        return 1
    slices = plan.items.dropna(subset="image")
    scans = slices.get("slice_of", slices["scan"]).fillna(slices["scan"])
    return min(int(slices.groupby(["subject", scans]).size().median()), MOST_VIEWS)


def run_fold_job(job: FoldJob) -> None:
    with job.backend():
        from keras_ad.training.fold import train_fold

        train_fold(job)
