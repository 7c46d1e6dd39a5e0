"""Numbers as the cells of a table. What could not be computed reads n/a."""

from typing import Any

import pandas as pd

from keras_ad.evaluation.metrics import METRICS

_SPELLED = {"mmse": "MMSE", "csf": "CSF", "icv": "ICV", "mri": "MRI", "cdr": "CDR", "faq": "FAQ"}


def number(value: float | None, digits: int) -> str:
    return "n/a" if pd.isna(value) else f"{value:z.{digits}f}"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, 3)


def plus_minus(mean: float | None, sd: float | None, digits: int) -> str:
    return number(mean, digits) + ("" if pd.isna(sd) else f" ± {number(sd, digits)}")


def spread(values: pd.Series, digits: int) -> str:
    return plus_minus(values.mean(), values.std(), digits)


def heading(metric: str) -> str:
    return METRICS[metric] + ("" if metric == "auc" else " (%)")


def score(scores: dict[str, Any], metric: str) -> str:
    """Mean ± SD over folds in the papers' units: AUC as it is, the others in per cent."""
    mean, sd = (in_units(scores[metric][key], metric) for key in ("mean", "sd"))
    return mean if scores[metric]["sd"] is None else f"{mean} ± {sd}"


def with_interval(pooled: dict[str, Any], metric: str) -> str:
    return f"{in_units(pooled['value'], metric)} ({interval(pooled['interval'], metric)})"


def interval(ends: list[float] | None, metric: str) -> str:
    return " to ".join(in_units(end, metric) for end in ends) if ends else "n/a"


def in_units(value: float | None, metric: str) -> str:
    return number(value, 4) if metric == "auc" else number(value and 100 * value, 2)


def size_cells(parameters: int, multiply_adds: int, attention_multiply_adds: int) -> dict[str, str]:
    return {
        "Parameters (M)": number(parameters / 1e6, 3),
        "FLOPs (G)": number(multiply_adds / 1e9, 3),
        "With attention (G)": number((multiply_adds + attention_multiply_adds) / 1e9, 3),
    }


def spelled(name: str) -> str:
    """A column's or a region's name as words."""
    words = " ".join(_SPELLED.get(word, word) for word in name.split("_"))
    return words[:1].upper() + words[1:]
