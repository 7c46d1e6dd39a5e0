"""How a model does on labelled people whom it has never seen."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from keras_ad.cohorts.people.filters import columns_called
from keras_ad.cohorts.people.pooling import overlap_warning
from keras_ad.cohorts.people.selection import Selection, choose_people, visit_names, with_failures
from keras_ad.cohorts.people.summary import reason_counts
from keras_ad.cohorts.tables.table import write_table
from keras_ad.evaluation.intervals import over_people
from keras_ad.evaluation.metrics import METRICS
from keras_ad.evaluation.predictions import as_arrays, probability_columns
from keras_ad.reports import cells
from keras_ad.reports.exhibits import Exhibit, ResultFigure, write_exhibits
from keras_ad.reports.figures import roc_and_confusion
from keras_ad.reports.stamps import SYNTHETIC
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.description import Description
from keras_ad.serving.cases import Cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predicted import Validation

PAGE = "validation.html"
TRAINED_ON = "the model was trained on this person or image"
# Which way each value goes with dementia.
RANKINGS = {"Age alone": ("age", 1), "MMSE alone": ("mmse", -1)}


def validate(
    cases: Cases, answers: pd.DataFrame, model: StoredModel, folder: Path
) -> Validation | None:
    """By the rule that labelled the model's own people. None if it labels fewer than two."""
    for earlier in folder.glob("validation*"):
        earlier.unlink()
    description, rows = model.description, cases.rows
    # Named among all the rows, as the answers were.
    people = _labelled(rows.assign(slice_of=visit_names(rows)), description)
    if people is None:
        return None
    is_seen = people.rows["subject"].isin(rows.loc[rows["is_seen"], "subject"])
    seen, new = people.rows[is_seen], people.rows[~is_seen]
    left_out = pd.concat([seen[["subject", "scan"]].assign(reason=TRAINED_ON), people.excluded])
    write_table(left_out, folder / "validation_excluded.csv")

    trained_on, scores = list(seen["subject"].unique()), None
    exhibits: list[Exhibit] = []
    if new["label"].nunique() == len(description.classes):
        predictions = _by_person(new, answers, description)
        scores = _scores(predictions, description, people.rule)
        figure = roc_and_confusion(predictions, description.classes)
        exhibits += [scores, ResultFigure("validation_roc", "ROC and confusion", figure, "")]
    if len(left_out):
        exhibits.append(_left_out(left_out, trained_on))
    cohorts = list(rows["cohort"].unique())
    warnings = [
        *model.warnings,
        *[SYNTHETIC] * ("synthetic" in cohorts),
        *_overlap(new, description),
    ]
    title = f"External validation of {model.path.resolve().name}"
    write_exhibits(folder / PAGE, title, exhibits, list(dict.fromkeys(warnings)), cohorts)
    return Validation(folder / PAGE, scores, trained_on)


def _labelled(rows: pd.DataFrame, description: Description) -> Selection | None:
    labelling = description.labelling
    if (
        labelling.has_own_classes
        and columns_called([labelling.label_from], rows).count().item() == 0
    ):
        return None
    # As in training, a visit without an image cannot be anybody's latest.
    needs_image = description.images is not None
    failed = rows[rows["image"].notna() | (not needs_image)].dropna(subset="reason")
    rows = with_failures(rows, failed.set_index("scan")["reason"].to_dict())
    rows = rows.assign(is_scored=rows["scan"].where(rows["reason"].isna()))
    people = choose_people(
        rows.drop(columns=["notes", "reason"]),
        labelling,
        seed=0,
        needs_image=needs_image,
        or_any_of=["is_scored"],
    )
    return people if people.rows["subject"].nunique() > 1 else None


def _by_person(rows: pd.DataFrame, answers: pd.DataFrame, description: Description) -> pd.DataFrame:
    columns = probability_columns(description.classes)
    visits = rows.reindex(columns=["subject", "label", "age", "mmse"]).assign(
        scan=visit_names(rows)
    )
    scored = visits.drop_duplicates("scan").merge(answers[["scan", *columns]])
    how = {"label": "first"} | dict.fromkeys(["age", "mmse", *columns], "mean")
    return scored.groupby("subject", as_index=False).agg(how)


def _scores(people: pd.DataFrame, description: Description, rule: str) -> ResultTable:
    labels, probabilities = as_arrays(people, description.classes)
    shares = np.bincount(labels) / len(labels)
    rows = [
        _row("Network", labels, probabilities, METRICS),
        _row("Chance", labels, np.tile(shares, (len(labels), 1)), METRICS),
    ]
    can_rank = len(shares) == 2 and not description.labelling.has_own_classes
    for title, (column, sign) in RANKINGS.items() if can_rank else ():
        known = people[column].notna().to_numpy()
        if len(set(labels[known])) == 2:
            rank = expit(sign * people[column].to_numpy()[known] / 100)
            rows.append(_row(title, labels[known], np.stack([1 - rank, rank], 1), ["auc"]))
    counts = ", ".join(f"{(people['label'] == name).sum()} {name}" for name in description.classes)
    note = (
        f"{counts}, with 95% intervals from a bootstrap over people. {rule} Chance always answers "
        "the largest class. A value alone only ranks the people who have it."
    )
    return ResultTable("validation_scores", "Scores on people whom the model never saw", rows, note)


def _row(
    title: str, labels: np.ndarray, probabilities: np.ndarray, shown: Collection[str]
) -> dict[str, str]:
    pooled = over_people(labels, probabilities[None], seed=0)
    return {"Model": title, "People": str(len(labels))} | {
        cells.heading(metric): cells.with_interval(pooled[metric], metric)
        if metric in shown
        else ""
        for metric in METRICS
    }


def _left_out(left_out: pd.DataFrame, trained_on: list[str]) -> ResultTable:
    rows = [{"Reason": why, "Scans": str(count)} for why, count in reason_counts(left_out).items()]
    note = "validation_excluded.csv names each."
    note += f" The model was trained on {', '.join(trained_on)}." * bool(trained_on)
    return ResultTable("validation_left_out", "Left out", rows, note)


def _overlap(rows: pd.DataFrame, description: Description) -> list[str]:
    trained = pd.DataFrame({"subject": "", "cohort": description.cohorts})
    return list(filter(None, [overlap_warning(pd.concat([trained, rows], ignore_index=True))]))
