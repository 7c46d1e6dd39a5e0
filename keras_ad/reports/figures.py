"""The figures of runs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from keras_ad.evaluation.predictions import as_arrays

# Okabe and Ito's, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.")
MOST_FOLDS_NAMED = 10
FAINT = {"alpha": 0.3, "linewidth": 0.9}


def roc_and_confusion(predictions: pd.DataFrame, classes: Sequence[str]) -> Figure:
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    roc_axes, confusion_axes = figure.subplots(1, 2)
    _draw_roc(roc_axes, predictions, classes)
    draw_confusion(confusion_axes, predictions, classes, "Confusion matrix")
    return figure


def learning_curves(histories: Mapping[int, pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for history in histories.values():
            kept = history.loc[history["val_loss"].idxmin()]
            lines = [
                *axes.plot(history["epoch"], history[measure], color=COLOURS[0], **FAINT),
                *axes.plot(history["epoch"], history[f"val_{measure}"], color=COLOURS[1], **FAINT),
                *axes.plot(kept["epoch"], kept[f"val_{measure}"], "o", color=COLOURS[1], zorder=3),
            ]
        axes.set(xlabel="Epoch", title=measure.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    labels = ["Training", "Validation", "The epoch that was kept"]
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def pooled_roc(runs: Mapping[str, tuple[pd.DataFrame, Sequence[str]]]) -> Figure:
    """From each run's predictions and classes, a curve for the last class."""
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    for (name, (predictions, classes)), style in zip(runs.items(), line_styles(), strict=False):
        _draw_curve(axes, predictions, classes[-1], label=f"Run {name}", **style)
    _finish_roc(axes)
    return figure


def fold_rocs(predictions: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """A curve for each fold, for the last class against the rest."""
    figure = Figure(figsize=(5, 5.2), layout="constrained")
    axes, positive = figure.subplots(), classes[-1]
    folds = [(f"Fold {number}", fold) for number, fold in predictions.groupby("fold")]
    for (name, fold), style in zip(folds, line_styles(), strict=False):
        label = _with_auc(name, fold, positive) if len(folds) <= MOST_FOLDS_NAMED else None
        _draw_curve(axes, fold, positive, label=label, linewidth=1.2, alpha=0.8, **style)
    label = _with_auc("Pooled", predictions, positive)
    _draw_curve(axes, predictions, positive, label=label, color="grey", linewidth=4, zorder=1)
    _finish_roc(axes)
    return figure


def _with_auc(name: str, people: pd.DataFrame, positive: str) -> str:
    is_member = people["label"] == positive
    if is_member.nunique() < 2:
        return name
    return f"{name}: AUC {roc_auc_score(is_member, people[f'p_{positive}']):.3f}"


def _draw_roc(axes: Axes, predictions: pd.DataFrame, classes: Sequence[str]) -> None:
    folds = list(predictions.groupby("fold")) if "fold" in predictions else []
    names = classes[1:] if len(classes) == 2 else classes
    for name, style in zip(names, line_styles(), strict=False):
        for _, fold in folds:
            _draw_curve(axes, fold, name, **style, **FAINT)
        label = f"{name}, all folds together" if folds else name
        _draw_curve(axes, predictions, name, linewidth=2.2, label=label, **style)
    if folds:
        axes.plot([], [], color="grey", label="Each fold", **FAINT)  # type: ignore[arg-type]
    axes.set_title("ROC curves")
    _finish_roc(axes)


def line_styles() -> Iterator[dict[str, str]]:
    return (
        {"color": colour, "linestyle": dash} for dash, colour in cycle(product(DASHES, COLOURS))
    )


def _draw_curve(axes: Axes, people: pd.DataFrame, name: str, **style: Any) -> None:
    is_member = people["label"] == name
    if is_member.nunique() == 2:
        axes.plot(*roc_curve(is_member, people[f"p_{name}"])[:2], **style)


def _finish_roc(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey", label="Chance")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(loc="lower right", frameon=False).get_texts():
        text.set_parse_math(False)  # Classes and runs are named by the user.


def draw_confusion(
    axes: Axes, predictions: pd.DataFrame, classes: Sequence[str], title: str, font_size: int = 12
) -> None:
    labels, probabilities = as_arrays(predictions, classes)
    counts = confusion_matrix(labels, probabilities.argmax(1), labels=range(len(classes)))
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        text = f"{counts[row, column]}\n{share:.0%}"
        colour = "white" if share > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=font_size)
    axes.set_xticks(range(len(classes)), classes, parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="Label", title=title)
