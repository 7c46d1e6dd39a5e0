"""Which of a run's test slices to explain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from keras_ad.data.plan import Plan
from keras_ad.errors import InputError

# With fewer, SHAP cannot even divide a slice into quarters.
LEAST_EVALUATIONS = 12


@dataclass(frozen=True)
class Amount:
    people: int = 3
    """Of each class."""
    slices: int = 3
    """Of each person."""
    evaluations: int = 400
    """Of the network, for one slice's SHAP values."""

    def __post_init__(self) -> None:
        for name, least in {"people": 1, "slices": 1, "evaluations": LEAST_EVALUATIONS}.items():
            if (value := getattr(self, name)) < least:
                raise InputError(f"--{name} is {value}. Give {least} or more.")


def choose_slices(plan: Plan, amount: Amount, subjects: Sequence[str] = ()) -> pd.DataFrame:
    """Evenly spaced test slices of the people named, or else of a draw from each class.

    Returns:
        For each: `subject`, `label`, `slice` and `place`; the first `fold` that held it out, and
        which `example` of that fold's it is; and its `level`, shared by comparable slices.
    """
    tested = pd.concat(
        plan.members(fold, "test")[["subject", "label", "slice", "place", "image"]].assign(
            fold=fold, example=lambda rows: range(len(rows))
        )
        for fold in plan.folds
    ).drop_duplicates("slice")
    tested = tested.dropna(subset="image").drop(columns="image")
    _require_tested(subjects, tested, plan)
    people = dict(list(tested.sort_index().sort_values("place", kind="stable").groupby("subject")))
    chosen = []
    for subject in dict.fromkeys(subjects) or _drawn(tested, amount.people, plan):
        slices = people[subject].iloc[evenly_spaced(len(people[subject]), amount.slices)]
        chosen.append(slices.assign(level=_levels(slices, amount, plan)))
    return pd.concat(chosen, ignore_index=True)


def evenly_spaced(available: int, most: int) -> np.ndarray:
    count = min(most, available)
    return (2 * np.arange(count) + 1) * available // (2 * count)


def _levels(slices: pd.DataFrame, amount: Amount, plan: Plan) -> np.ndarray:
    """The nearest usual place, since a split by slice may hold out others. Files have no place."""
    if not plan.items["place"].any():
        return np.arange(len(slices))
    usual = evenly_spaced(plan.settings.slices.count, amount.slices)
    return np.abs(slices["place"].to_numpy()[:, None] - usual).argmin(axis=1)


def _drawn(tested: pd.DataFrame, count: int, plan: Plan) -> list[str]:
    """A larger draw contains a smaller one, whose work it can use."""
    rng, drawn = np.random.default_rng(plan.settings.seed), []
    for label in plan.selection.classes:
        members = sorted(set(tested.loc[tested["label"] == label, "subject"]))
        drawn += [members[place] for place in rng.permutation(len(members))[:count]]
    return list(dict.fromkeys(drawn))


def _require_tested(subjects: Sequence[str], tested: pd.DataFrame, plan: Plan) -> None:
    images, held_out = plan.items.groupby("subject")["image"].count(), set(tested["subject"])
    seen = "no fold held this person out, so every model has seen them."
    reasons = {
        name: seen if count else "this person has no image." for name, count in images.items()
    }
    unknown = "nobody in this run has that ID. excluded.csv may say why."
    problems = [
        f"--subject {subject}: {reasons.get(subject, unknown)}"
        for subject in subjects
        if subject not in held_out
    ]
    if problems:
        advice = f"Choose from the run's predictions.csv, such as {min(held_out)}."
        raise InputError(*problems, advice=advice)
