"""Whether the label can be told from where a scan was made, or from what is missing."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import CategoricalNB

from keras_ad.evaluation.auc import LEAST_PER_CLASS, Auc
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import (
    P_TO_FAIL,
    P_TO_WARN,
    Answer,
    CannotCheck,
    some_of,
)

ORIGINS = {
    "cohort": ("cohort",),
    "site": ("site",),
    "scanner": ("scanner", "manufacturer", "field_strength"),
}
CHECKS = len(ORIGINS) + 1
AUC_TO_FAIL = 0.7
SHUFFLES = 9999
FOLDS = 5
LOPSIDED = 2
"""Standard errors between a group's share of a class and everyone's."""


def origin_predicts_label(evidence: Evidence, origin: str) -> Answer:
    columns = evidence.columns(*ORIGINS[origin]).astype("str").fillna("unknown")
    groups = columns.iloc[:, 0].str.cat(columns.iloc[:, 1:], sep=" ")
    if groups.nunique() < 2:
        raise CannotCheck(f"Everyone has the same {origin}.")
    remedy = f"Balance the classes within each {origin}"
    remedy += f", or train with --split {origin}." if origin != "scanner" else "."
    return _predicts(evidence, groups, f"the {origin}", remedy)


def missing_values_predict_label(evidence: Evidence) -> Answer:
    missing = evidence.known_inputs().isna()
    if missing.empty:
        raise CannotCheck("The model has no inputs from the manifest's columns.")
    missing = missing.rename(columns=lambda name: name.partition("=")[0])
    missing = missing.loc[:, missing.any() & ~missing.all() & ~missing.columns.duplicated()]
    if missing.empty:
        return Answer("pass", "Nobody lacks an input that others have.", "People with a gap", 0)
    lacking = [", ".join(missing.columns[row]) for row in missing.to_numpy()]
    groups = pd.Series([f"without {names}" if names else "complete" for names in lacking])
    remedy = "Leave out those inputs, or the people who lack them."
    return _predicts(evidence, groups.set_axis(missing.index), "what is missing", remedy)


def _predicts(evidence: Evidence, groups: pd.Series, what: str, remedy: str) -> Answer:
    labels, seed = evidence.class_numbers(), evidence.seed
    smallest = np.bincount(labels, minlength=len(evidence.classes)).min()
    if smallest < LEAST_PER_CLASS:
        raise CannotCheck(f"A class has fewer than {LEAST_PER_CLASS} people.")
    codes, names = pd.factorize(groups, sort=True)
    guesses = cross_val_predict(
        CategoricalNB(fit_prior=False, min_categories=len(names)),
        codes[:, None],
        labels.to_numpy(),
        cv=StratifiedKFold(min(FOLDS, smallest), shuffle=True, random_state=seed),
        method="predict_proba",
    )
    figure, measure = Auc.of_scores(labels, guesses).estimate(), f"AUC of {what}"
    counts = stats.contingency.crosstab(codes, labels).count
    shuffling = stats.MonteCarloMethod(SHUFFLES, rng=np.random.default_rng(seed))
    test = stats.chi2_contingency(counts, correction=False, method=shuffling)
    p = float(test.pvalue)
    if p >= P_TO_WARN / CHECKS:
        sentence = f"The classes are spread over its {len(names)} values as luck would have it."
        return Answer("pass", sentence, measure, figure, p=p)

    shares = [1 - margin / counts.sum() for margin in stats.contingency.margins(counts)]
    excess = (counts - test.expected_freq) / np.sqrt(test.expected_freq * shares[0] * shares[1])
    order = np.argsort(-excess.max(1), kind="stable")
    lopsided = order[: max(1, (excess.max(1) >= LOPSIDED).sum())]
    examples = some_of(
        f"{names[row]} ({counts[row, most]} of {counts[row].sum()} {evidence.classes[most]})"
        for row, most in zip(lopsided, excess[lopsided].argmax(1), strict=True)
    )
    details = [
        {what.removeprefix("the ").capitalize(): names[row]}
        | {name: str(count) for name, count in zip(evidence.classes, counts[row], strict=True)}
        for row in order
    ]
    subjects = groups.index[np.isin(codes, lopsided)]
    if p < P_TO_FAIL and figure.value >= AUC_TO_FAIL:
        sentence = f"A model can score by recognising {what} alone: {examples}. {remedy}"
        return Answer("fail", sentence, measure, figure, subjects, p, details)
    sentence = f"The classes are uneven by {what}, which may lift the score: {examples}."
    return Answer("warn", sentence, measure, figure, subjects, p, details)
