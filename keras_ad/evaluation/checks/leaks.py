"""Whether one input is the label in disguise."""

import re
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pandas as pd
from scipy import stats

from keras_ad.evaluation.auc import Auc
from keras_ad.evaluation.checks.evidence import IMAGE, Evidence
from keras_ad.evaluation.checks.findings import P_TO_FAIL, Answer, CannotCheck, Verdict, some_of

# These measure the disease, and may order a small cohort perfectly without being a copy.
MARKERS = re.compile(
    r"mmse|moca|adas|faq|ravlt|hippocamp|amygdala|entorhinal|ventricle|matter|whole_brain|^csf$",
    re.IGNORECASE,
)
AUC_TO_WARN = 0.95
AUC_TO_FAIL = 0.98
AUC_TO_FAIL_A_CODE = 0.9
"""For a column with no more values than there are classes: a copy with a tenth of them wrong."""
DISTANCE_TO_FAIL = 7
MOST_CODES = 6
LEAST_PER_CLASS = 3


@dataclass(frozen=True)
class Separation:
    """How well one input tells two classes apart."""

    column: str
    classes: tuple[int, int]
    auc: Auc
    distance: float
    """Between the classes' means in standard deviations, at the least."""
    p: float
    is_code: bool

    def verdict(self, comparisons: int) -> Verdict:
        limit = np.inf if MARKERS.search(self.column) else AUC_TO_FAIL
        limit = AUC_TO_FAIL_A_CODE if self.is_code else limit
        is_copy = self.auc.value >= limit or self.distance >= DISTANCE_TO_FAIL
        if is_copy and self.p * comparisons < P_TO_FAIL:
            return "fail"
        return "warn" if is_copy or self.auc.value >= AUC_TO_WARN else "pass"


def input_leaks_label(evidence: Evidence) -> Answer:
    inputs = _with_words_joined(evidence.known_inputs().drop(columns=IMAGE, errors="ignore"))
    if inputs.empty:
        raise CannotCheck("The model has no inputs from the manifest's columns.")
    labels, classes = evidence.class_numbers(), evidence.classes
    found = [
        separation
        for _, values in inputs.items()
        if (separation := _separation(values.dropna(), labels, len(classes)))
    ]
    if not found:
        raise CannotCheck(f"No input has a value for {LEAST_PER_CLASS} people of each class.")
    comparisons = len(found) * len(classes) * (len(classes) - 1) // 2
    verdicts = {each.column: each.verdict(comparisons) for each in found}
    verdicts |= dict.fromkeys(evidence.defining, "fail")
    failed = [column for column, verdict in verdicts.items() if verdict == "fail"]
    worst = max(found, key=lambda each: (each.column in failed, each.auc.value, each.distance))
    tells = "tells {} from {}".format(*(classes[number] for number in worst.classes))
    strength = f"{worst.column} alone {tells} with an AUC of {worst.auc.value:.2f}"
    measure, figure = f"AUC of {worst.column}", worst.auc.estimate()
    if failed:
        remedy = "Leave it out, and train again."
        if not evidence.inputs_are_known:
            remedy = "If the model did not see it, name those that it saw with --features."
        how = "is a part of the label" if evidence.defining else "looks like a copy of the label"
        sentence = f"The input {some_of(evidence.defining or failed)} {how}: {strength}. {remedy}"
        subjects = inputs.filter(failed).dropna(how="all").index
        return Answer("fail", sentence, measure, figure, subjects, min(1, worst.p * comparisons))
    if "warn" in verdicts.values():
        sentence = (
            f"No input is clearly a copy of the label, but {strength}. If it went into the "
            "diagnosis, the model's score says little about its other inputs."
        )
        return Answer("warn", sentence, measure, figure)
    sentence = f"No input is a copy of the label. Of {len(found)}, the strongest is {worst.column}."
    return Answer("pass", sentence, measure, figure)


def _with_words_joined(inputs: pd.DataFrame) -> pd.DataFrame:
    """The columns `colour=red` and `colour=blue` as one, with the number of each person's word."""
    joined = {}
    for name in dict.fromkeys(column.partition("=")[0] for column in inputs):
        words = inputs.loc[:, inputs.columns.str.startswith(f"{name}=")]
        joined[name] = inputs.get(name, words.dot(np.arange(words.shape[1], dtype=float)))
    return pd.DataFrame(joined, inputs.index)


def _separation(values: pd.Series, labels: pd.Series, classes: int) -> Separation | None:
    """For the class that is best told from all others, against the nearest of those."""
    labels, column, codes = labels[values.index], str(values.name), values.nunique()
    if np.bincount(labels, minlength=classes).min() < LEAST_PER_CLASS:
        return None
    if codes <= classes or (codes <= MOST_CODES and not MARKERS.search(column)):
        # Codes may stand in any order, so each is replaced by its people's mean class.
        values = labels.groupby(values).transform("mean")
    nearest: dict[int, Separation] = {}
    for pair in permutations(range(classes), 2) if classes > 2 else [(1, 0)]:
        this = _between(column, pair, values, labels, is_code=codes <= classes)
        nearest[pair[0]] = min(this, nearest.get(pair[0], this), key=_strength)
    return max(nearest.values(), key=_strength)


def _strength(separation: Separation) -> tuple[float, float]:
    return separation.auc.value, separation.distance


def _between(
    column: str, pair: tuple[int, int], values: pd.Series, labels: pd.Series, is_code: bool
) -> Separation:
    is_first = labels[labels.isin(pair)] == pair[0]
    numbers = values[is_first.index].to_numpy()
    first, second = numbers[is_first], numbers[~is_first]
    gap, spread = (
        first.mean() - second.mean(),
        np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2),
    )
    distance = abs(gap) / spread if spread else np.inf if gap else 0.0
    freedom = len(numbers) - 2
    t = distance * np.sqrt(len(first) * len(second) / len(numbers))
    auc = Auc.of_scores(is_first, np.outer(numbers, [-1, 1]))
    if auc.value < 0.5:
        auc = replace(auc, value=1 - auc.value, influence=-auc.influence)
    least = distance * np.sqrt(stats.chi2.ppf(P_TO_FAIL, freedom) / freedom)
    return Separation(column, pair, auc, least, float(2 * stats.t.sf(t, freedom)), is_code)
