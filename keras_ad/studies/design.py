"""How a script describes a paper's experiments, before anything is trained."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from keras_ad.explanations.sample import Amount

if TYPE_CHECKING:
    from keras_ad.data.plan import Plan
    from keras_ad.reports.exhibits import Exhibit
    from keras_ad.runs.finished import FinishedRun
    from keras_ad.studies.study import Study

Changes = Mapping[str, Any]
ScaleName = Literal["smoke", "small", "paper"]
Make = Callable[["Study"], Iterable["Exhibit"]]


@dataclass(frozen=True)
class Scale:
    meaning: str
    """Printed on every table and figure."""
    changes: Changes = field(default_factory=dict)
    shuffles: int = 3
    """Of each input, for its permutation importance."""
    maps: Amount = field(default_factory=Amount)
    """How much of a 2D network's run gets Grad-CAM++ and SHAP maps."""


@dataclass(frozen=True)
class Paper:
    title: str
    source: str
    """A sentence on what the published figures were measured on."""
    protocol: Changes
    scales: Mapping[ScaleName, Scale]


@dataclass(frozen=True, eq=False)
class Choice:
    """Settings that follow from other runs on the same folds, by their validation people alone."""

    among: Sequence["Variant"]
    decide: Callable[[list["FinishedRun"]], Changes]


@dataclass(frozen=True, eq=False)
class Variant:
    """One run: the study's settings, with changes.

    `changes` may be a function of the study's plan, which raises `InputError` if the data do not
    allow the variant. A `choice` is passed over if the data do not allow its runs.
    """

    title: str
    changes: Changes | Callable[["Plan"], Changes] = field(default_factory=dict)
    choice: Choice | None = None

    def changes_for(self, plan: "Plan") -> Changes:
        return self.changes(plan) if callable(self.changes) else self.changes


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    make: Make
    needs: Sequence[Variant]
    wants: Sequence[Variant]
    explains: Sequence[Variant]
    searches: bool


def experiment(
    needs: Sequence[Variant] = (),
    *,
    wants: Sequence[Variant] = (),
    explains: Sequence[Variant] = (),
    searches: bool = False,
) -> Callable[[Make], Experiment]:
    """Declare what a function that yields tables and figures will ask of the study.

    The study can then state its whole cost first, and train all the runs side by side.

    Args:
        needs: Without these runs the experiment is left out.
        wants: Runs that it does without if the data do not allow them, as long as one is left.
        explains: Runs that it needs and will explain.
        searches: Whether it calls `Study.search`.
    """

    def declare(make: Make) -> Experiment:
        title = inspect.getdoc(make) or make.__name__
        return Experiment(
            make.__name__, title, make, [*needs, *explains], wants, explains, searches
        )

    return declare


def published_table(columns: str, text: str) -> dict[str, dict[str, str]]:
    """From lines such as `Full | 97.62 ± 1.21 | 0.9940`, where `columns` names the numbers."""
    lines = re.sub(" *± *", " ± ", text).strip().splitlines()
    rows = ([cell.strip() for cell in line.split("|")] for line in lines)
    return {key: dict(zip(columns.split(" | "), cells, strict=True)) for key, *cells in rows}
