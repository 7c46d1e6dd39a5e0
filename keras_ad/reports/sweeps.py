"""Tables and figures of runs that differ in one number, such as the share of training people."""

import statistics
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from keras_ad.reports import cells
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.figures import line_styles
from keras_ad.reports.results import over_folds
from keras_ad.reports.scores import contenders
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun

Sweep = Mapping[str, Mapping[float, FinishedRun]]
"""For each network, its run at each value."""

NESTED = (
    "Size is the share of each fold's training and validation people. A smaller share lies within "
    "a larger one, and the test people are the same."
)
TIMES = (
    "Times are for one cross-validation on this machine, with other folds running beside it: the "
    "median epoch times the epochs, which leaves out compiling."
)
BASELINE_STYLES = {"Chance": ":", "MMSE alone": "--", "Logistic regression": "-."}


def share_table(sweep: Sweep, metric: str) -> ResultTable:
    rows = _by_share(sweep, lambda run: cells.score(run.metrics["model"], metric))
    for row, share in zip(rows, _shares(sweep), strict=True):
        baselines = _baselines(next(runs[share] for runs in sweep.values() if share in runs))
        row |= {name: cells.score(scores, metric) for name, scores in baselines.items()}
    note = f"{cells.heading(metric)}, by person. {_over_folds(sweep)} {NESTED}"
    return ResultTable(
        "shares", "Scores by size", rows, f"{note} The baselines learn from the same."
    )


def ablation_table(sweep: Sweep) -> ResultTable:
    def cell(run: FinishedRun) -> str:
        return f"{cells.score(run.metrics['model'], 'accuracy')} / {training_minutes(run):.2f}"

    rows = _by_share(sweep, cell)
    if "MMSE alone" in (beside := share_table(sweep, "accuracy").rows)[0]:
        rows = [row | {"MMSE alone": b["MMSE alone"]} for row, b in zip(rows, beside, strict=True)]
    note = f"Accuracy (%) by person / training time (min). {_over_folds(sweep)} {NESTED} {TIMES}"
    return ResultTable("ablation", "Ablation", rows, note)


def accuracy_figure(sweep: Sweep, axis: str, note: str) -> ResultFigure:
    """With the first network's baselines."""

    def per_cent(scores: Mapping[str, Any], key: str = "mean") -> float:
        return 100 * (scores["accuracy"][key] or 0)

    figure, axes = _lines(sweep, lambda run: per_cent(run.metrics["model"]), axis, "Accuracy (%)")
    first = dict(sorted(next(iter(sweep.values())).items()))
    mean, sd = (
        np.array([per_cent(run.metrics["model"], key) for run in first.values()])
        for key in ("mean", "sd")
    )
    axes.fill_between(list(first), mean - sd, mean + sd, alpha=0.12, linewidth=0)
    baselines = [_baselines(run) for run in first.values()]
    for name in baselines[0]:
        values = [per_cent(each[name]) for each in baselines]
        axes.plot(list(first), values, BASELINE_STYLES[name], color="grey", label=name)
    figure.legend(loc="outside right upper", frameon=False, handlelength=3.5)
    band = f"By person. {_over_folds(sweep)} The band is the SD of {next(iter(sweep))}."
    return ResultFigure("accuracy", "Accuracy", figure, f"{band} {note}")


def time_figure(sweep: Sweep, axis: str) -> ResultFigure:
    figure, axes = _lines(sweep, training_minutes, axis, "Training time (min)")
    axes.set_yscale("log")
    figure.legend(loc="outside right upper", frameon=False)
    return ResultFigure("times", "Training time", figure, f"{TIMES} {NESTED}")


def training_minutes(run: FinishedRun) -> float:
    seconds = [epoch["seconds"] for fold in run.folds.values() for epoch in fold.epochs()]
    return statistics.median(seconds) * len(seconds) / run.config.settings.split.repeats / 60


def _shares(sweep: Sweep) -> list[float]:
    return sorted({share for runs in sweep.values() for share in runs}, reverse=True)


def _by_share(sweep: Sweep, cell: Callable[[FinishedRun], str]) -> list[dict[str, str]]:
    return [
        {"Size": f"{share:.0%}"}
        | {name: cell(runs[share]) if share in runs else "" for name, runs in sweep.items()}
        for share in _shares(sweep)
    ]


def _baselines(run: FinishedRun) -> dict[str, dict[str, Any]]:
    return {name: each for name, each in contenders(run.metrics).items() if name in BASELINE_STYLES}


def _over_folds(sweep: Sweep) -> str:
    (run, *_) = next(iter(sweep.values())).values()
    return f"{over_folds(run)}."


def _lines(
    sweep: Sweep, value: Callable[[FinishedRun], float], xlabel: str, ylabel: str
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, runs), style in zip(sweep.items(), line_styles(), strict=False):
        places = sorted(runs)
        values = [value(runs[place]) for place in places]
        axes.plot(places, values, marker="o", color=style["color"], label=name)
    axes.set(xlabel=xlabel, ylabel=ylabel, xticks=_shares(sweep))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
