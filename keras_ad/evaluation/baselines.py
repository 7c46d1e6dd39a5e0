"""What simple means achieve on the same folds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from keras_ad.evaluation.predictions import has_role, prediction_table

BASELINES = {
    "chance": "Chance",
    "age_and_sex": "Age and sex",
    "mmse": "MMSE alone",
    "logistic_regression": "Logistic regression",
}


def baseline_columns(known: Sequence[str], features: Sequence[str]) -> dict[str, list[str]]:
    """The columns of each baseline that the `known` columns allow."""
    wanted = {"age_and_sex": ["age", "sex"], "mmse": ["mmse"], "logistic_regression": features}
    usable = {name: [c for c in columns if c in known] for name, columns in wanted.items()}
    return {"chance": []} | {name: columns for name, columns in usable.items() if columns}


def baseline_predictions(
    rows: pd.DataFrame, values: pd.DataFrame, splits: pd.DataFrame, classes: Sequence[str]
) -> pd.DataFrame:
    """Logistic regression on `values`, fitted in each fold on everyone who is not tested.

    With no columns it is chance: everyone is given the shares of the classes.
    """
    # As arrays: scikit-learn takes far longer to check a table than to fit so small a model.
    labels, numbers = rows["label"].map(list(classes).index).to_numpy(int), values.to_numpy(float)
    by_fold = {}
    for fold in splits["fold"].unique():
        tested = has_role(rows, splits, fold, "test")
        if values.empty:
            by_fold[fold] = np.tile(np.bincount(labels) / len(labels), (tested.sum(), 1))
            continue
        fitted = rows["subject"].isin(splits.loc[splits["fold"] == fold, "subject"]) & ~tested
        model = make_pipeline(
            SimpleImputer(strategy="median", keep_empty_features=True),
            StandardScaler(),
            LogisticRegression(class_weight="balanced", max_iter=1000),
        )
        by_fold[fold] = model.fit(numbers[fitted], labels[fitted]).predict_proba(numbers[tested])
    return prediction_table(rows, splits, by_fold, classes)
