"""A 2D run's maps, slice by slice in the workers. Each is kept beside the model that made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from keras_ad.data.plan import Plan
from keras_ad.explanations import deletion
from keras_ad.explanations.maps import ExplainedSlices, SliceMaps
from keras_ad.explanations.sample import Amount, choose_slices
from keras_ad.files import file_hash, fingerprint, read_json, write_json
from keras_ad.jobs import Workers
from keras_ad.progress import Progress
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cost import mapping_seconds
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob

if TYPE_CHECKING:
    from keras_ad.explanations.explainer import SliceExplainer

# Raise this when the same model and slice would give other maps.
CACHE_VERSION = 1


def seconds_to_map(plan: Plan, slices: int, amount: Amount, workers: int) -> float:
    return mapping_seconds(plan, slices, amount.evaluations + deletion.EVALUATIONS, workers)


@dataclass(frozen=True)
class PendingMaps:
    run: FinishedRun
    plan: Plan
    amount: Amount
    rows: pd.DataFrame
    paths: list[Path]
    """Of each row's maps."""

    @classmethod
    def of(cls, run: FinishedRun, plan: Plan, amount: Amount, subjects: Sequence[str] = ()) -> Self:
        rows = choose_slices(plan, amount, subjects)
        models = {fold: file_hash(run.folder.fold(fold).model) for fold in set(rows["fold"])}
        paths = [
            run.folder.fold(fold).path
            / f"maps-{fingerprint(CACHE_VERSION, models[fold], amount.evaluations)}"
            / f"{fingerprint(name)}.npz"
            for fold, name in zip(rows["fold"], rows["slice"], strict=True)
        ]
        return cls(run, plan, amount, rows, paths)

    @property
    def waiting(self) -> pd.DataFrame:
        """By fold, so that a worker seldom loads another model."""
        missing = self.rows[[not path.exists() for path in self.paths]]
        return missing.sort_values("fold", kind="stable")

    def seconds(self, workers: int) -> float:
        return seconds_to_map(self.plan, len(self.waiting), self.amount, workers)

    def finish(self, workers: Workers) -> ExplainedSlices:
        assert self.plan.crops
        evaluations = self.amount.evaluations
        folds = {job.number: job for job in fold_jobs(self.run.folder, self.plan, workers)}
        jobs = [
            _SliceJob(name, folds[fold], example, evaluations, self.paths[row])
            for row, name, fold, example in self.waiting[["slice", "fold", "example"]].itertuples()
        ]
        if jobs:
            _run(jobs, evaluations + deletion.EVALUATIONS, workers)
        return ExplainedSlices(
            self.rows.drop(columns="example"),
            [SliceMaps.read(path) for path in self.paths],
            tuple(self.plan.selection.classes),
            self.plan.crops.layout,
            evaluations,
        )


@dataclass(frozen=True)
class _SliceJob:
    name: str
    fold: FoldJob
    example: int
    evaluations: int
    path: Path

    @property
    def counter(self) -> Path:
        """While the job runs, how often it has evaluated the network."""
        return self.path.with_suffix(".json")

    def explain(self) -> None:
        inputs = self.fold.test.take(np.array([self.example])).inputs()
        pixels = inputs["mri"][0, ..., 0]
        evaluated = 0

        def count(batch_size: int) -> None:
            nonlocal evaluated
            evaluated += batch_size
            write_json(self.counter, evaluated)

        with self.fold.backend():
            explainer = _explainer(self.fold.folder.model, version=self.path.parent.name)
            explainer.given(inputs).explain(pixels, self.evaluations, count).write(self.path)


@lru_cache(maxsize=1)
def _explainer(model: Path, version: str) -> "SliceExplainer":
    """`version` tells apart the models that one path has held."""
    from keras_ad.explanations.explainer import SliceExplainer
    from keras_ad.models import load

    return SliceExplainer(load(model))


def _run(jobs: Sequence[_SliceJob], each: int, workers: Workers) -> None:
    counters, total = {job.counter for job in jobs}, each * len(jobs)
    for counter in counters:
        counter.unlink(missing_ok=True)

    def show() -> None:
        begun = sum(min(read_json(counter), each) for counter in counters if counter.exists())
        progress.update(total - each * len(counters) + begun, total)

    def ended(job: _SliceJob) -> None:
        counters.remove(job.counter)
        job.counter.unlink(missing_ok=True)
        show()

    with Progress("Explaining", total, "evaluations") as progress:
        workers.finish(_SliceJob.explain, {f"The slice {j.name}": j for j in jobs}, show, ended)
