"""What a check answers, and the levels at which all of them warn and fail."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, ParamSpec

from keras_ad.errors import InputError
from keras_ad.evaluation.estimates import ALPHA, Estimate, TooFewPeople

Arguments = ParamSpec("Arguments")
Verdict = Literal["fail", "warn", "pass"]

# Fewer than ten checks can fail by chance, so under one clean audit in a hundred has a failure.
P_TO_FAIL = 0.001
P_TO_WARN = ALPHA
MOST_NAMED = 5
ROBUST_TO = "robust_to_"

QUESTIONS = {
    "same_person_on_both_sides": "Is anyone on both sides of a split?",
    "duplicate_images": "Is one head there under two IDs?",
    "slice_split_gain": "What does a split by slice add?",
    "shuffled_labels": "What does it score with shuffled labels?",
    "input_leaks_label": "Does an input give the label away?",
    "cohort_predicts_label": "Does the cohort predict the label?",
    "site_predicts_label": "Does the site predict the label?",
    "scanner_predicts_label": "Does the scanner predict the label?",
    "missing_values_predict_label": "Do missing values predict the label?",
    "beats_chance": "Does it beat chance?",
    "beats_age_and_sex": "Does it beat age and sex?",
    "beats_mmse": "Does it beat MMSE alone?",
    "beats_logistic_regression": "Does it beat logistic regression?",
    "mri_gain": "What does the MRI add?",
    "cohort_left_out": "Does it hold on a cohort left out?",
    "site_left_out": "Does it hold on a site left out?",
    "subgroups_by_sex": "Is it as good for each sex?",
    "subgroups_by_age": "Is it as good at each age?",
    "subgroups_by_cohort": "Is it as good in each cohort?",
    "calibration": "Are the probabilities calibrated?",
    "robustness": "Does it hold on disturbed images?",
}


class CannotCheck(Exception):
    """The data do not allow a check. The message says why."""


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    sentence: str
    measure: str
    """What the figure is."""
    figure: Estimate | int
    """A count is exact, and has no interval."""
    subjects: Iterable[str] = ()
    p: float | None = None
    details: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    """An entry of `checks` in `audit.json`."""

    name: str
    question: str
    verdict: Verdict
    sentence: str
    measure: str
    figure: int | float
    interval: tuple[float, float] | None
    p: float | None
    subjects: list[str]
    details: list[dict[str, str]]
    """The rows of a table, such as one for each subgroup."""

    @property
    def figure_in_words(self) -> str:
        return f"{self.figure:z.2f}" if self.interval else f"{self.figure}"

    @property
    def interval_in_words(self) -> str:
        return _from_to(*self.interval) if self.interval else ""


@dataclass(frozen=True)
class NotChecked:
    name: str
    question: str
    reason: str


@dataclass
class Findings:
    checks: list[Check] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)

    def ask(
        self,
        name: str,
        check: Callable[Arguments, Answer],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> None:
        try:
            self._add(name, check(*arguments, **keywords))
        except (CannotCheck, TooFewPeople, InputError) as error:
            self.skip(name, str(error))

    def _add(self, name: str, answer: Answer) -> None:
        figure = answer.figure
        self.checks.append(
            Check(
                name,
                _question(name),
                answer.verdict,
                answer.sentence,
                answer.measure,
                figure.value if isinstance(figure, Estimate) else figure,
                figure.interval if isinstance(figure, Estimate) else None,
                answer.p,
                sorted(set(answer.subjects)),
                answer.details,
            )
        )

    def skip(self, name: str, reason: str) -> None:
        self.not_checked.append(NotChecked(name, _question(name), " ".join(reason.split())))

    def worst_first(self) -> list[Check]:
        places = {question: place for place, question in enumerate(QUESTIONS)}
        return sorted(
            self.checks,
            key=lambda check: (
                ("fail", "warn", "pass").index(check.verdict),
                places.get(check.name, len(places)),
            ),
        )

    def tally(self) -> str:
        verdicts = [check.verdict for check in self.checks]
        return (
            f"{verdicts.count('fail')} failed, {verdicts.count('warn')} with a warning, "
            f"{verdicts.count('pass')} passed, {len(self.not_checked)} not checked."
        )


def _question(name: str) -> str:
    fault = name.removeprefix(ROBUST_TO).replace("_", " ")
    return f"Does it hold under {fault}?" if name.startswith(ROBUST_TO) else QUESTIONS[name]


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - MOST_NAMED
    return ", ".join(listed[:MOST_NAMED]) + f" and {more} more" * (more > 0)


def in_words(estimate: Estimate) -> str:
    return f"{estimate.value:z.2f} ({_from_to(*estimate.interval)})"


def _from_to(lowest: float, highest: float) -> str:
    return f"{lowest:z.2f} to {highest:z.2f}"
