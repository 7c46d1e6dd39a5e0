"""What the folds of `--recipe best` chose."""

import pandas as pd

from keras_ad.files import read_json
from keras_ad.reports.cells import spelled, spread
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun


def choice_table(run: FinishedRun) -> ResultTable | None:
    if run.config.settings.recipe != "best":
        return None
    candidates = pd.DataFrame(
        {"fold": number, "part": part, "strength": chosen["strength"]} | candidate
        for number, fold in run.folds.items()
        if fold.choice.exists()
        for part, chosen in read_json(fold.choice).items()
        for candidate in chosen["candidates"]
    )
    if candidates.empty:
        return None
    candidates["kind"] = candidates["name"].str.partition(",")[0]
    how = {"auc": "mean", "share": "sum", "strength": "first"}
    by_fold = candidates.groupby(["part", "kind", "fold"], sort=False).agg(how)
    rows = [
        {
            "Input": part,
            "Features": spelled(kind),
            "Inner AUC": spread(folds["auc"], 3),
            "Share of the input": spread(folds["share"], 2),
            "Weight of the input": spread(folds["strength"], 2),
        }
        for (part, kind), folds in by_fold.groupby(["part", "kind"], sort=False)
    ]
    note = (
        "Each fold scored its linear models by a cross-validation among its own training and "
        "validation people, and blended them. The inner AUC is the mean over the models of one "
        "kind. An input's weight is what one SD of its score adds to a logit. Mean ± SD over folds."
    )
    return ResultTable("choices", "What the folds chose", rows, note)
