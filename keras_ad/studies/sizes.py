"""What each run's network costs: parameters, multiply-adds and time."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from keras_ad.data.plan import Plan
from keras_ad.files import file_hash, read_json, write_json
from keras_ad.jobs import Workers
from keras_ad.reports.cells import number, size_cells
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.job import FoldJob
from keras_ad.training.resources import threads_of

TIMED_PREDICTIONS = 5


@dataclass(frozen=True)
class Measured:
    parameters: int
    multiply_adds: int
    attention_multiply_adds: int
    prediction_seconds: float
    """For one example, by the saved float32 model."""


def measure_runs(
    runs: Mapping[str, tuple[FinishedRun, Plan]], workers: Workers
) -> dict[str, Measured]:
    jobs = {
        title: FoldJob.of(plan, 1, run.folder.fold(1), threads_of(workers, plan.settings))
        for title, (run, plan) in runs.items()
    }
    for job in jobs.values():
        if not _record(job).exists():  # One at a time, so that they do not slow each other.
            workers.finish(_measure, {f"Measuring {job.folder.model}": job})
    return {title: Measured(**read_json(_record(job))) for title, job in jobs.items()}


def size_table(runs: Mapping[str, FinishedRun], sizes: Mapping[str, Measured]) -> ResultTable:
    rows = []
    for title, size in sizes.items():
        epochs = [epoch for fold in runs[title].folds.values() for epoch in fold.epochs()]
        seconds = [epoch["seconds"] for epoch in epochs]
        rows.append(
            {
                "Model": title,
                **size_cells(size.parameters, size.multiply_adds, size.attention_multiply_adds),
                "Epoch (s)": number(statistics.median(seconds), 2),
                "All folds (min)": number(sum(seconds) / 60, 1),
                "Prediction (ms)": number(size.prediction_seconds * 1000, 1),
            }
        )
    note = (
        "FLOPs are multiply-adds for one example, first without the two attention products. Times "
        "are from this machine: the median epoch and the sum of all epochs, while other folds ran "
        "beside them; and one example through a saved float32 model, alone."
    )
    return ResultTable("cost", "Parameters, FLOPs and time", rows, note)


def _record(job: FoldJob) -> Path:
    return job.folder.path / f"size-{file_hash(job.folder.model)[:16]}.json"


def _measure(job: FoldJob) -> None:
    with job.backend():
        from keras_ad.models import load
        from keras_ad.models.size import measure_size

        model, example, seconds = load(job.folder.model), next(job.test.in_parts(1)), []
        for _ in range(TIMED_PREDICTIONS):
            began = time.perf_counter()
            model.predict_on_batch(example)
            seconds.append(time.perf_counter() - began)
        size = asdict(measure_size(model))
    write_json(_record(job), size | {"prediction_seconds": statistics.median(seconds)})
