"""Putting finished folds' models to work in the workers. What each gives is kept beside it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from keras_ad.data.plan import Plan
from keras_ad.evaluation.predictions import prediction_table
from keras_ad.files import atomic, file_hash, fingerprint
from keras_ad.jobs import Workers
from keras_ad.progress import Progress
from keras_ad.training.job import FoldJob

if TYPE_CHECKING:
    import keras

Arrays = dict[str, np.ndarray]
Measure = Callable[[FoldJob, "keras.Model"], Mapping[str, Any]]


def measure_folds(
    name: str,
    title: str,
    measure: Measure,
    jobs: Sequence[FoldJob],
    workers: Workers,
    *key: object,
) -> dict[int, Arrays]:
    """By fold. `key` is all that decides the arrays, apart from the model."""
    files = {
        job.number: job.folder.path / f"{name}-{fingerprint(file_hash(job.folder.model), *key)}.npz"
        for job in jobs
    }
    waiting = {
        f"Fold {job.number} of {job.folder.path.parent}": _Task(measure, job, files[job.number])
        for job in jobs
        if not files[job.number].exists()
    }
    if waiting:
        with Progress(title, len(waiting), "folds") as progress:
            workers.finish(_Task.do, waiting, ended=lambda _: progress.advance())
    return {number: dict(np.load(file)) for number, file in files.items()}


def prediction_tables(plan: Plan, found: Mapping[int, Arrays]) -> dict[str, pd.DataFrame]:
    """Where each array holds the probabilities of a fold's test examples: a table for each name."""
    return {
        name: prediction_table(
            plan.items,
            plan.splits,
            {fold: arrays[name] for fold, arrays in found.items()},
            plan.settings.people.classes,
        )
        for name in found[1]
    }


@dataclass(frozen=True)
class _Task:
    measure: Measure
    job: FoldJob
    file: Path

    def do(self) -> None:
        with self.job.backend():
            from keras_ad.models import load

            arrays = self.measure(self.job, load(self.job.folder.model))
        with atomic(self.file) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
