"""Tables of runs in the papers' units, for the scripts in `experiments/`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_fscore_support

from keras_ad.evaluation.intervals import over_people
from keras_ad.evaluation.metrics import METRICS
from keras_ad.evaluation.predictions import as_arrays
from keras_ad.reports import cells, scores
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.figures import draw_confusion
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun

Shown = TypeVar("Shown", ResultTable, ResultFigure)
ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")


def titled(title: str, exhibit: Shown) -> Shown:
    """Under a title such as "Table 3b. MRI only" or "Table IV. AUC". Its number names its files."""
    words = "_".join(re.findall(r"\w+", title.partition(".")[0].lower()))
    numeral = rf"(?<=_)({'|'.join(ROMAN)})(?=b?$)"
    words = re.sub(numeral, lambda roman: str(ROMAN.index(roman[0]) + 1), words)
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
    lines = {title: run.metrics["model"] for title, run in runs.items()}
    lines |= scores.baselines(first.metrics)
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
                    cells.heading(metric): cells.with_interval(pooled[metric], metric)
                    for metric in ("accuracy", "sensitivity", "specificity", "auc")
                }
            )
    note = "All folds' test predictions together, with 95% intervals from a bootstrap over people."
    return ResultTable("cohorts", "Results by cohort", rows, note)


def pooled_confusion(run: FinishedRun) -> ResultFigure:
    figure = Figure(figsize=(4.6, 4.4), layout="constrained")
    draw_confusion(figure.subplots(), run.predictions, run.config.classes, "")
    note = f"{_pooled(run)} Each count has its share of the row."
    return ResultFigure("confusion", "Confusion matrix", figure, note)


def pooled_class_table(run: FinishedRun) -> ResultTable:
    classes = run.config.classes
    labels, probabilities = as_arrays(run.predictions, classes)
    *columns, _ = precision_recall_fscore_support(
        labels, probabilities.argmax(1), labels=range(len(classes)), zero_division=float("nan")
    )
    named = dict(zip(("Precision", "Recall", "F1"), columns, strict=True))
    rows = [
        {"Class": name} | {title: cells.number(values[row], 2) for title, values in named.items()}
        for row, name in enumerate(classes)
    ]
    return ResultTable("classes", "Each class", rows, _pooled(run))


def removal_table(
    runs: Mapping[str, FinishedRun], without: Mapping[str, Mapping[str, dict[str, Any]]]
) -> ResultTable:
    """`without` has each run's scores by the modality that its test people lacked."""
    first = next(iter(runs.values()))
    lines = [
        (title, removed, values)
        for title, run in runs.items()
        for removed, values in {"nothing": run.metrics["model"], **without[title]}.items()
    ] + [(name, "", values) for name, values in scores.baselines(first.metrics).items()]
    rows = [
        {"Model": title, "Removed": removed}
        | {
            cells.heading(m): cells.score(values, m)
            for m in ("accuracy", "balanced_accuracy", "auc")
        }
        for title, removed, values in lines
    ]
    note = f"{over_folds(first)}. The modality is missing for the test people only."
    return ResultTable("missing_modalities", "With one modality removed", rows, note)


def _pooled(run: FinishedRun) -> str:
    repeats = run.config.settings.split.repeats
    times = f", each tested {repeats} times" * (repeats > 1)
    return f"All folds' test people together: {scores.people(run.metrics)}{times}."
