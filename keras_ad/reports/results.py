"""Tables of runs in the papers' units, for the scripts in `experiments/`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from keras_ad.evaluation.intervals import over_people
from keras_ad.evaluation.metrics import METRICS
from keras_ad.evaluation.predictions import as_arrays
from keras_ad.reports import cells, scores
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun

Shown = TypeVar("Shown", ResultTable, ResultFigure)


def titled(title: str, exhibit: Shown) -> Shown:
    """Under a title such as "Table 3b. MRI only", whose first part names its files."""
    words = "_".join(re.findall(r"\w+", title.partition(".")[0].lower()))
    name = re.sub(r"_(?=\d)", "", words)
    return replace(exhibit, name=name, title=title)


def over_folds(run: FinishedRun) -> str:
    folds = f"Mean ± SD over {len(run.folds)} folds" if len(run.folds) > 1 else "One test set"
    return f"{folds} of {scores.people(run.metrics)}"


def score_table(
    runs: Mapping[str, FinishedRun], metrics: Sequence[str] = ("accuracy", "auc")
) -> ResultTable:
    """Runs on the same folds, and their baselines."""
    first = next(iter(runs.values()))
    _, *baselines = scores.contenders(first.metrics).items()
    lines = {title: run.metrics["model"] for title, run in runs.items()} | dict(baselines)
    rows = [{"Model": title} for title in lines]
    for row, values in zip(rows, lines.values(), strict=True):
        for metric in metrics:
            row[cells.heading(metric)] = cells.score(values, metric)
            ends = cells.interval(values[metric]["interval"], metric)
            row[f"{METRICS[metric]}, 95%"] = ends
    note = (
        f"{over_folds(first)}, and the t interval. From Chance down, the rows are simple baselines "
        "on the same folds."
    )
    return ResultTable("scores", "Scores", rows, note)


def cohort_table(runs: Mapping[str, FinishedRun], people: pd.DataFrame) -> ResultTable:
    """Each run's test predictions, apart for each `cohort` of `people`."""
    cohorts, rows = people.groupby("subject")["cohort"].first(), []
    for title, run in runs.items():
        predictions = run.predictions.sort_values(["repeat", "subject"])
        for cohort, members in predictions.groupby(predictions["subject"].map(cohorts)):
            labels, probabilities = as_arrays(members, run.config.classes)
            count = members["subject"].nunique()
            by_repeat = probabilities.reshape(-1, count, probabilities.shape[1])
            pooled = over_people(labels[:count], by_repeat, run.config.settings.seed)
            rows.append(
                {"Model": title, "Cohort": cohort, "People": str(count)}
                | {
                    cells.heading(metric): f"{cells.in_units(pooled[metric]['value'], metric)} "
                    f"({cells.interval(pooled[metric]['interval'], metric)})"
                    for metric in ("accuracy", "sensitivity", "specificity", "auc")
                }
            )
    note = "All folds' test predictions together, with 95% intervals from a bootstrap over people."
    return ResultTable("cohorts", "Results by cohort", rows, note)
