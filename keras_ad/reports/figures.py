"""The figures of one run."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import confusion_matrix, roc_curve

from keras_ad.evaluation.predictions import as_arrays

# Okabe and Ito's, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73")
FAINT = {"alpha": 0.3, "linewidth": 0.9}


def roc_and_confusion(predictions: pd.DataFrame, classes: Sequence[str]) -> Figure:
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    roc_axes, confusion_axes = figure.subplots(1, 2)
    _draw_roc(roc_axes, predictions, classes)
    _draw_confusion(confusion_axes, predictions, classes)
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
    labels = ["Training people", "Validation people", "The epoch that was kept"]
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_roc(axes: Axes, predictions: pd.DataFrame, classes: Sequence[str]) -> None:
    def draw(people: pd.DataFrame, name: str, **style: object) -> None:
        is_member = people["label"] == name
        if is_member.nunique() == 2:
            axes.plot(*roc_curve(is_member, people[f"p_{name}"])[:2], **style)  # type: ignore[arg-type]

    for name, colour in zip(classes[1:] if len(classes) == 2 else classes, COLOURS, strict=False):
        for _, fold in predictions.groupby("fold"):
            draw(fold, name, color=colour, **FAINT)
        draw(predictions, name, color=colour, linewidth=2.2, label=f"{name}, all folds together")
    axes.plot([], [], color="grey", label="Each fold", **FAINT)  # type: ignore[arg-type]
    axes.plot([0, 1], [0, 1], ":", color="grey", label="Chance")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", title="ROC curves", aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)


def _draw_confusion(axes: Axes, predictions: pd.DataFrame, classes: Sequence[str]) -> None:
    labels, probabilities = as_arrays(predictions, classes)
    counts = confusion_matrix(labels, probabilities.argmax(1), labels=range(len(classes)))
    shares = counts / counts.sum(1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        text = f"{counts[row, column]}\n{share:.0%}"
        colour = "white" if share > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=12)
    axes.set_xticks(range(len(classes)), classes)
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Predicted", ylabel="Label", title="Confusion matrix")
