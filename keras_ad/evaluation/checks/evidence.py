"""A result as the checks see it, whichever software made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from keras_ad.evaluation.checks.findings import CannotCheck

IMAGE = "image"


@dataclass(frozen=True)
class Evidence:
    classes: tuple[str, ...]
    predictions: pd.DataFrame
    """As in `predictions.csv`."""
    splits: pd.DataFrame | None
    """As in `splits.csv`, with each person under one spelling."""
    people: pd.DataFrame | None = None
    """The manifest's columns and a `label`, indexed by subject."""
    inputs: pd.DataFrame | None = None
    """Each person's numbers that the model saw. `IMAGE` is 1 if there is one, and NaN if not."""
    inputs_are_known: bool = True
    """If not, `inputs` has every column that the model may have seen."""
    defining: tuple[str, ...] = ()
    """The inputs from which the label was made."""
    baselines: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Their predictions."""
    no_manifest: str = ""
    """Why `people` and `inputs` are None."""
    class_weights: bool | None = None
    """Whether the model was trained as if the classes were equally common; None if unknown."""
    seed: int = 0

    def with_people(
        self,
        rows: pd.DataFrame,
        inputs: pd.DataFrame,
        baselines: Mapping[str, pd.DataFrame],
        defining: Sequence[str],
    ) -> Self:
        """From a row of each table for each scan."""
        people, means = rows.groupby("subject").first(), inputs.groupby(rows["subject"]).mean()
        return replace(
            self, people=people, inputs=means, baselines=baselines, defining=tuple(defining)
        )

    def columns(self, *names: str) -> pd.DataFrame:
        """Those of these columns in which someone has a value."""
        if self.people is None:
            raise CannotCheck(self.no_manifest)
        found = self.people.reindex(columns=names).dropna(axis="columns", how="all")
        if found.empty:
            raise CannotCheck(f"The manifest has no {', no '.join(names)}.")
        return found

    def class_numbers(self) -> pd.Series:
        return self.columns("label")["label"].map(self.classes.index).astype(int)

    def known_inputs(self) -> pd.DataFrame:
        if self.inputs is None:
            raise CannotCheck(self.no_manifest)
        return self.inputs
