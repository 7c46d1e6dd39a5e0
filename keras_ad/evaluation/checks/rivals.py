"""The model against other predictions for the same people."""

from dataclasses import replace

import pandas as pd

from keras_ad.evaluation.auc import Auc, paired_difference
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import P_TO_FAIL, Answer, CannotCheck, Verdict
from keras_ad.evaluation.checks.sides import on_both_sides
from keras_ad.evaluation.estimates import ALPHA
from keras_ad.evaluation.predictions import probability_columns

BASELINES_IN_WORDS = {
    "age_and_sex": "age and sex",
    "mmse": "MMSE alone",
    "logistic_regression": "logistic regression",
}
LEAKING = "But people are on both sides, so this comparison favours the model."
GAIN = "Gain in AUC"
MOST_CHANGING = 0.1
"""The share of people who may change class when their image is disturbed."""
LEAST_LOSS = 0.02
"""Of AUC. A smaller loss is no cause for a warning, however many people show it."""


def beats_chance(evidence: Evidence, leaks: bool) -> Answer:
    auc = Auc.of(evidence.predictions, evidence.classes)
    p = auc.p_above_chance()
    if p >= ALPHA / 2:
        sentence = f"With {len(auc.labels)} people, luck could give this score."
        return Answer("warn", sentence, "AUC", auc.estimate(), p=p)
    sentence = f"It is measurably above 0.5, on {len(auc.labels)} people. {LEAKING * leaks}"
    return Answer("warn" if leaks else "pass", sentence.strip(), "AUC", auc.estimate(), p=p)


def beats_baseline(evidence: Evidence, name: str, leaks: bool) -> Answer:
    if name not in evidence.baselines:
        lacking = f"The manifest has too few values for {BASELINES_IN_WORDS[name]}."
        raise CannotCheck(evidence.no_manifest or lacking)
    return beats(evidence, evidence.baselines[name], BASELINES_IN_WORDS[name], leaks)


def beats(evidence: Evidence, rival: pd.DataFrame, title: str, leaks: bool = False) -> Answer:
    gain = paired_difference(_on_repeats_of(rival, evidence), rival, evidence.classes)
    is_above, is_below = gain.interval[0] > 0, gain.interval[1] < 0
    outcome = "is above" if is_above else "is below" if is_below else "is not measurably above"
    sentence = f"The model's AUC of {gain.first:.2f} {outcome} the {gain.second:.2f} of {title}."
    sentence += f" {LEAKING}" * (leaks and is_above)
    verdict: Verdict = "pass" if is_above and not leaks else "warn"
    return Answer(verdict, sentence, GAIN, gain, p=gain.p)


def holds(evidence: Evidence, harder: pd.DataFrame, how: str, among: int = 1) -> Answer:
    """Whether the AUC survives a harder test, which is one `among` several of its kind."""
    usual = _on_repeats_of(harder, evidence)
    change = paired_difference(harder, usual, evidence.classes)
    falls = change.value <= -LEAST_LOSS and change.p * among < ALPHA
    outcome = "a measurable loss" if falls else "no clear loss"
    sentence = f"{how}, the AUC goes from {change.second:.2f} to {change.first:.2f}: {outcome}."
    return Answer("warn" if falls else "pass", sentence, "Change in AUC", change, p=change.p)


def withstands(evidence: Evidence, disturbed: pd.DataFrame, fault: str, among: int) -> Answer:
    """The ranking may survive while every probability shifts, so the classes given count too."""
    answer = holds(evidence, disturbed, f"With {fault} in the test images", among)
    before, after = (
        table.set_index(["subject", "repeat"])[probability_columns(evidence.classes)]
        for table in (evidence.predictions, disturbed)
    )
    before = before.loc[after.index]
    changed = after.index[before.idxmax(axis=1) != after.idxmax(axis=1)].unique("subject")
    people, shift = after.index.unique("subject"), (after - before).abs().max(axis=1).mean()
    sentence = (
        f"{answer.sentence} Probabilities move by {shift:.2f} on average, and {len(changed)} of "
        f"{len(people)} people change class."
    )
    verdict = "warn" if len(changed) > MOST_CHANGING * len(people) else answer.verdict
    return replace(answer, verdict=verdict, sentence=sentence, subjects=changed)


def is_left_out(evidence: Evidence, origin: str) -> Answer:
    answer = beats_chance(evidence, leaks=False)
    return replace(answer, sentence=f"The run is itself split by {origin}. {answer.sentence}")


def learns_nothing(evidence: Evidence, shuffled: pd.DataFrame) -> Answer:
    auc = Auc.of(shuffled, evidence.classes)
    p = auc.p_above_chance()
    if p >= ALPHA / 2:
        sentence = (
            "With the labels shuffled among people it is no better than chance, as it must be."
        )
        return Answer("pass", sentence, "AUC", auc.estimate(), p=p)
    verdict: Verdict = "fail" if p < P_TO_FAIL else "warn"
    leaked = on_both_sides(evidence.splits, evidence.predictions)
    cause = "it recognises people" if leaked else "something leaks, or this shuffle was lucky"
    sentence = f"It scores although the labels were shuffled among people: {cause}."
    return Answer(verdict, sentence, "AUC", auc.estimate(), leaked, p)


def slice_gain(evidence: Evidence, other: pd.DataFrame) -> Answer:
    """`other` is by person if the result is by slice, and the reverse."""
    own = _on_repeats_of(other, evidence)
    is_by_slice = evidence.splits is not None and "slice" in evidence.splits
    by_slice, by_person = (own, other) if is_by_slice else (other, own)
    gain = paired_difference(by_slice, by_person, evidence.classes)
    sentence = f"The AUC is {gain.first:.2f} split by slice, and {gain.second:.2f} by person."
    if not is_by_slice:
        return Answer("pass", f"{sentence} This run is by person.", GAIN, gain, p=gain.p)
    verdict: Verdict = "fail" if gain.value > 0 and gain.p < P_TO_FAIL else "warn"
    leaked = on_both_sides(evidence.splits, evidence.predictions)
    return Answer(verdict, f"{sentence} Report the second.", GAIN, gain, leaked, gain.p)


def _on_repeats_of(rival: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    return evidence.predictions[evidence.predictions["repeat"].isin(rival["repeat"])]
