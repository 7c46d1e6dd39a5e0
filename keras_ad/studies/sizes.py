"""What each run's network costs: parameters, multiply-adds and time."""

import statistics
import timeit
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

from keras_ad.data.plan import Plan
from keras_ad.jobs import Workers
from keras_ad.reports.cells import number, size_cells
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob
from keras_ad.training.measuring import measure_folds

if TYPE_CHECKING:
    import keras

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
    sizes = {}
    for title, (run, plan) in runs.items():  # One at a time, so that they do not slow each other.
        first = fold_jobs(run.folder, plan, workers, only=[1])
        found = measure_folds("size", f"Timing {title}", _measure, first, workers)[1]
        sizes[title] = Measured(**{name: value.item() for name, value in found.items()})
    return sizes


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


def _measure(job: FoldJob, model: "keras.Model") -> dict[str, float]:
    from keras_ad.models.size import measure_size

    predict = partial(model.predict_on_batch, next(job.test.in_parts(1)))
    seconds = timeit.repeat(predict, number=1, repeat=TIMED_PREDICTIONS)
    return asdict(measure_size(model)) | {"prediction_seconds": statistics.median(seconds)}
