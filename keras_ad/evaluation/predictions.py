"""The table of held-out predictions, and its summary."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_ad.evaluation.intervals import over_folds, over_people
from keras_ad.evaluation.metrics import METRICS, scores


def probability_columns(classes: Sequence[str]) -> list[str]:
    return [f"p_{name}" for name in classes]


def is_tested(rows: pd.DataFrame, splits: pd.DataFrame, fold: int) -> pd.Series:
    tested = splits.loc[(splits["fold"] == fold) & (splits["role"] == "test"), "subject"]
    return rows["subject"].isin(tested)


def prediction_table(
    rows: pd.DataFrame,
    splits: pd.DataFrame,
    by_fold: Mapping[int, np.ndarray],
    classes: Sequence[str],
) -> pd.DataFrame:
    """One row for each person and repeat, from the probabilities of each fold's tested scans."""
    repeat_of = splits.groupby("fold")["repeat"].first()
    scans = pd.concat(
        rows.loc[is_tested(rows, splits, fold), ["subject", "label"]].assign(
            repeat=repeat_of[fold],
            fold=fold,
            **dict(zip(probability_columns(classes), probabilities.T, strict=True)),
        )
        for fold, probabilities in by_fold.items()
    )
    people = scans.groupby(["subject", "repeat", "fold", "label"], as_index=False).mean()
    return people.sort_values(["repeat", "subject"], ignore_index=True)


def as_arrays(predictions: pd.DataFrame, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Class numbers, and `(rows, classes)` probabilities."""
    labels = predictions["label"].map(list(classes).index).to_numpy(int)
    return labels, predictions[probability_columns(classes)].to_numpy()


def summarize(predictions: pd.DataFrame, classes: Sequence[str], seed: int) -> dict[str, Any]:
    """Each score as a mean over the folds, and `pooled` over everyone's prediction."""
    folds = [scores(*as_arrays(fold, classes)) for _, fold in predictions.groupby("fold")]
    repeats = predictions["repeat"].nunique()
    labels, probabilities = as_arrays(predictions.sort_values(["repeat", "subject"]), classes)
    pooled = over_people(
        labels.reshape(repeats, -1)[0], probabilities.reshape(repeats, -1, len(classes)), seed
    )
    return {
        name: over_folds(np.array([fold[name] for fold in folds]), repeats)
        | {"pooled": pooled[name]}
        for name in METRICS
    }
