"""Tables and figures of 2D networks, with the split by person beside the split by slice."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import multilabel_confusion_matrix

from keras_ad.evaluation.metrics import MACRO_METRICS, scores
from keras_ad.evaluation.predictions import as_arrays
from keras_ad.evaluation.vit_counts import paper_counts
from keras_ad.reports import cells
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.figures import draw_confusion
from keras_ad.reports.results import over_folds
from keras_ad.reports.scores import baselines
from keras_ad.reports.tables import Published, ResultTable
from keras_ad.runs.finished import FinishedRun, read_predictions

Runs = Mapping[str, FinishedRun]

SPLITS = {"slice": "by slice (leaks)", "subject": "by person"}
LEAK = "Split by slice, the same people are on both sides, and recognising them is enough to score."


def _untitled_split(title: str) -> str:
    return title.rpartition(", by ")[0]


def once_each(runs: Runs) -> dict[str, FinishedRun]:
    """One run of each variant, under its own title."""
    return {_untitled_split(title): run for title, run in runs.items()}


def split_table(runs: Runs, published: Published) -> ResultTable:
    """Vi-ADiM's four scores for each slice, and three for each person."""
    rows = [
        _row(_untitled_split(title), _split(run), "Pretrained" if run.config.weights else "Random")
        | _per_slice(run.metrics["slices"])
        | _per_person(run.metrics["model"])
        for title, run in runs.items()
    ]
    *_, last = runs.values()
    blank = dict.fromkeys(rows[0], "")
    rows += [
        blank | _row(name, SPLITS["subject"], "") | _per_person(s)
        for name, s in baselines(last.metrics).items()
    ]
    note = (
        f"Per cent of slices, or of people in the columns for a person. {over_folds(last)}. "
        f"Precision, recall, F1 and AUC are means over the classes. A "
        f"person's probabilities are the mean over their slices. {LEAK}"
    )
    return ResultTable("scores", "Scores", rows, note).beside(_once(published, rows))


def holdout_table(runs: Runs, published: Published) -> ResultTable:
    rows = []
    for run in runs.values():
        test = read_predictions(run.folder.slice_predictions)
        validation = read_predictions(run.folder.validation_predictions)
        sets = {"Validation": validation, "Test": test, "Both": pd.concat([validation, test])}
        for name, slices in sets.items():
            values = scores(*as_arrays(slices, run.config.classes))
            rows.append(
                {"Set": name, "Split": _split(run), "Slices": str(len(slices))}
                | {title: cells.in_units(float(values[m]), m) for m, title in MACRO_METRICS.items()}
            )
    note = (
        f"Per cent of slices. Validation chose the epoch, so only Test is a test. {_caveats(runs)}"
    )
    return ResultTable("holdout", "Hold-out", rows, note).beside(_once(published, rows))


def class_table(runs: Runs) -> ResultTable:
    rows: dict[tuple[int, str], dict[str, str]] = {}
    for run in runs.values():
        for fold, name, values in _class_scores(run):
            row = rows.setdefault((fold, name), {"Fold": str(fold), "Class": name})
            row |= {
                f"{title}, {_split(run)}": cells.number(100 * v, 2) for title, v in values.items()
            }
    note = f"Per cent of slices, for each class against the rest. {_caveats(runs)}"
    return ResultTable("classes", "Each fold and class", list(rows.values()), note)


def paper_size_table(runs: Runs) -> ResultTable:
    rows = []
    for title, run in once_each(runs).items():
        settings = run.config.settings
        counts = paper_counts(settings.network, settings.slices.size, len(run.config.classes))
        rows.append({"Model": title} | cells.size_cells(*counts))
    note = (
        "By the paper's count: parameters without the CLS token and the position table, and "
        "multiply-adds with every token through every block. The paper's are at 224 pixels."
    )
    return ResultTable("sizes", "Sizes", rows, note)


def confusion_figure(runs: Runs) -> ResultFigure:
    folds = len(next(iter(runs.values())).folds)
    figure = Figure(figsize=(max(2.3 * folds, 4.6), 2.7 * len(runs)), layout="constrained")
    for panel, run in zip(
        figure.subfigures(len(runs), squeeze=False).flat, runs.values(), strict=True
    ):
        panel.suptitle(f"Split {_split(run)}", x=0.01, ha="left", fontweight="bold")
        by_fold = read_predictions(run.folder.slice_predictions).groupby("fold")
        for axes, (fold, slices) in zip(
            panel.subplots(1, folds, squeeze=False).flat, by_fold, strict=True
        ):
            draw_confusion(axes, slices, run.config.classes, f"Fold {fold}", font_size=8)
    note = f"Test slices, and their share of the row. {_caveats(runs)}"
    return ResultFigure("confusion", "Confusion matrices", figure, note)


def _class_scores(run: FinishedRun) -> Iterator[tuple[int, str, dict[str, float]]]:
    classes = run.config.classes
    for fold, slices in read_predictions(run.folder.slice_predictions).groupby("fold"):
        labels, given = as_arrays(slices, classes)
        matrices = multilabel_confusion_matrix(labels, given.argmax(1), labels=range(len(classes)))
        for name, ((rejected, false_alarms), (missed, hits)) in zip(classes, matrices, strict=True):
            with np.errstate(invalid="ignore"):
                values = {
                    "Precision": hits / (hits + false_alarms),
                    "Recall": hits / (hits + missed),
                    "Specificity": rejected / (rejected + false_alarms),
                }
            yield fold, name, values


def _caveats(runs: Runs) -> str:
    """For runs of one network."""
    return f"First weights: {next(iter(runs.values())).metrics['weights']}. {LEAK}"


def _split(run: FinishedRun) -> str:
    return SPLITS[run.config.settings.split.by]


def _row(model: str, split: str, weights: str) -> dict[str, str]:
    return {"Model": model, "Split": split, "Weights": weights}


def _per_slice(values: dict[str, Any]) -> dict[str, str]:
    return {title: cells.score(values, metric) for metric, title in MACRO_METRICS.items()}


def _per_person(values: dict[str, Any]) -> dict[str, str]:
    titles = {"accuracy": "accuracy", "balanced_accuracy": "recall", "auc": "AUC"}
    return {f"Person's {title}": cells.score(values, metric) for metric, title in titles.items()}


def _once(published: Published, rows: list[dict[str, str]]) -> Published:
    """The paper's figures go beside each name's first row, which is by slice if there is one."""
    splits = {next(iter(row.values())): row["Split"] for row in reversed(rows)}
    return {f"{name}, {splits.get(name)}": cells for name, cells in published.items()}
