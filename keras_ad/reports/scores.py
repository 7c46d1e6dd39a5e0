"""A run's scores as tables and sentences."""

from typing import Any

import pandas as pd

from keras_ad.evaluation.baselines import BASELINES
from keras_ad.evaluation.metrics import MACRO_METRICS, METRICS
from keras_ad.reports.cells import plus_minus
from keras_ad.reports.energy import energy_line
from keras_ad.reports.stamps import SLICE_LEAK, SYNTHETIC


def contenders(metrics: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The network and each baseline, by the name that a reader sees."""
    return {"Network": metrics["model"], **baselines(metrics)}


def baselines(metrics: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {BASELINES[name]: scores for name, scores in metrics["baselines"].items()}


def score_table(metrics: dict[str, Any], pooled: bool = False) -> dict[str, dict[str, list[str]]]:
    """For each contender and score, the value and its interval."""
    return {
        name: {title: cell(scores[metric], pooled) for metric, title in METRICS.items()}
        for name, scores in contenders(metrics).items()
    }


def slice_scores(metrics: dict[str, Any]) -> dict[str, dict[str, str]]:
    """A 2D network's macro scores, for each slice and for each person's mean over their slices."""
    units = {"Per slice": "slices", "Per person": "model"} if "slices" in metrics else {}
    return {
        unit: {title: mean_and_sd(metrics[key][name]) for name, title in MACRO_METRICS.items()}
        for unit, key in units.items()
    }


def as_text(metrics: dict[str, Any]) -> str:
    rows = {
        name: {title: cells[title][0] for title in cells} | {"AUC, 95%": cells["AUC"][1]}
        for name, cells in score_table(metrics).items()
    }
    table = pd.DataFrame(rows).T.rename(columns={METRICS["balanced_accuracy"]: "Balanced"})
    over = "Means over folds" if len(metrics["model"]["auc"]["folds"]) > 1 else "One test set"
    lines = [*warnings(metrics), f"{over}; {people(metrics)}.", table.to_string()]
    if per_slice := slice_scores(metrics):
        lines += [
            "",
            pd.DataFrame(per_slice).T.to_string(),
            f"First weights: {metrics['weights']}.",
        ]
    return "\n".join([*lines, energy_line(metrics["energy"])])


def warnings(metrics: dict[str, Any]) -> list[str]:
    return [SYNTHETIC] * metrics["synthetic"] + metrics["leaks"]


def verdict(metrics: dict[str, Any]) -> str:
    """The network's AUC against the best baseline's."""
    pooled = any(fold is None for fold in metrics["model"]["auc"]["folds"])
    aucs = {
        name: scores["auc"]["pooled"]["value"] if pooled else scores["auc"]["mean"]
        for name, scores in contenders(metrics).items()
    }
    ours = aucs.pop("Network")
    best = max(aucs, key=aucs.__getitem__)
    auc = metrics["model"]["auc"]
    lowest, _ = (auc["pooled"] if pooled else auc)["interval"] or (0, 1)
    if SLICE_LEAK in metrics["leaks"]:
        return f"The network's AUC of {ours:.3f} may only show that it recognises people."
    outcome = "is above" if lowest > aucs[best] else "is not measurably above"
    if round(ours, 3) <= round(aucs[best], 3):
        outcome = "does not beat"
    return (
        f"The network's AUC of {ours:.3f} {outcome} the best simple baseline on the same folds "
        f"({best}: {aucs[best]:.3f})."
    )


def people(metrics: dict[str, Any]) -> str:
    return ", ".join(f"{count} {label}" for label, count in metrics["people"].items())


def mean_and_sd(score: dict[str, Any]) -> str:
    return plus_minus(score["mean"], score["sd"], 3)


def cell(score: dict[str, Any], pooled: bool = False) -> list[str]:
    value = score["pooled"]["value"] if pooled else score["mean"]
    interval = (score["pooled"] if pooled else score)["interval"]
    return [
        "n/a" if value is None else f"{value:.3f}",
        "{:.2f} to {:.2f}".format(*interval) if interval else "",
    ]
