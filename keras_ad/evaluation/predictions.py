"""The table of held-out predictions, and its summary."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_ad.evaluation.intervals import over_folds, over_people
from keras_ad.evaluation.metrics import scores


def probability_columns(classes: Sequence[str]) -> list[str]:
    return [f"p_{name}" for name in classes]


def has_role(rows: pd.DataFrame, splits: pd.DataFrame, fold: int, role: str) -> pd.Series:
    unit = "slice" if "slice" in splits else "subject"
    return rows[unit].isin(splits.loc[(splits["fold"] == fold) & (splits["role"] == role), unit])


def example_table(
    rows: pd.DataFrame,
    splits: pd.DataFrame,
    by_fold: Mapping[int, np.ndarray],
    classes: Sequence[str],
    role: str = "test",
) -> pd.DataFrame:
    """A row for each scan or slice and repeat, from the probabilities that each fold gave."""
    repeat_of, names = splits.groupby("fold")["repeat"].first(), rows.filter(["subject", "slice"])
    tables = []
    for fold, probabilities in by_fold.items():
        members = has_role(rows, splits, fold, role)
        given = dict(zip(probability_columns(classes), probabilities.T, strict=True))
        labels = rows.loc[members, "label"]
        tables.append(
            names[members].assign(repeat=repeat_of[fold], fold=fold, label=labels, **given)
        )
    return pd.concat(tables).sort_values(["repeat", *names], ignore_index=True)


def by_person(examples: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Each person's mean. If their slices lie in several folds, they count under their first's."""
    how = {"fold": "first", "label": "first"} | dict.fromkeys(probability_columns(classes), "mean")
    people = examples.groupby(["subject", "repeat"], as_index=False).agg(how)
    return people.sort_values(["repeat", "subject"], ignore_index=True)


def prediction_table(
    rows: pd.DataFrame,
    splits: pd.DataFrame,
    by_fold: Mapping[int, np.ndarray],
    classes: Sequence[str],
) -> pd.DataFrame:
    """One row for each person and repeat, from the probabilities of each fold's tested scans."""
    return by_person(example_table(rows, splits, by_fold, classes), classes)


def as_arrays(predictions: pd.DataFrame, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Class numbers, and `(rows, classes)` probabilities."""
    labels = predictions["label"].map(list(classes).index).to_numpy(int)
    return labels, predictions[probability_columns(classes)].to_numpy()


def summarize(predictions: pd.DataFrame, classes: Sequence[str], seed: int) -> dict[str, Any]:
    """Each score as a mean over the folds, and `pooled` over everyone's prediction."""
    repeats = predictions["repeat"].nunique()
    labels, probabilities = as_arrays(predictions.sort_values(["repeat", "subject"]), classes)
    pooled = over_people(
        labels.reshape(repeats, -1)[0], probabilities.reshape(repeats, -1, len(classes)), seed
    )
    folds = fold_scores(predictions, classes)
    return {name: folds[name] | {"pooled": pooled[name]} for name in folds}


def fold_scores(predictions: pd.DataFrame, classes: Sequence[str]) -> dict[str, Any]:
    folds = [scores(*as_arrays(fold, classes)) for _, fold in predictions.groupby("fold")]
    repeats = predictions["repeat"].nunique()
    return {
        name: over_folds(np.array([each[name] for each in folds]), repeats) for name in folds[0]
    }
