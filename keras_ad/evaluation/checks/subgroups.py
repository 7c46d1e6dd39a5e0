"""Whether the model serves one group of people worse than another."""

import math
from contextlib import suppress

import pandas as pd

from keras_ad.evaluation.auc import Auc, independent_difference
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import Answer, CannotCheck, Verdict, in_words, some_of
from keras_ad.evaluation.estimates import ALPHA, TooFewPeople

GROUPINGS = ("sex", "age", "cohort")


def subgroups(evidence: Evidence, column: str) -> Answer:
    predictions, groups = evidence.predictions, evidence.columns(column)[column].dropna()
    groups = groups[groups.index.isin(predictions["subject"])]
    groups = _halves(groups) if column == "age" else groups
    if groups.nunique() < 2:
        raise CannotCheck(f"Everyone has the same {column}.")
    aucs: dict[str, Auc] = {}
    for name, members in predictions.groupby(predictions["subject"].map(groups)):
        with suppress(TooFewPeople):
            aucs[name] = Auc.of(members, evidence.classes)
    small = sorted(set(groups) - set(aucs))
    unscored = f"Too few people of some class for an AUC: {some_of(small)}." * bool(small)
    if len(aucs) < 2:
        raise CannotCheck(unscored)

    worst, *_, best = sorted(aucs, key=lambda name: aucs[name].value)
    alpha = ALPHA / math.comb(len(aucs), 2)
    gap = independent_difference(aucs[best].estimate(alpha), aucs[worst].estimate(alpha))
    differs = gap.interval[0] > 0
    sentence = (
        f"The AUC is {aucs[worst].value:.2f} for {worst} and {aucs[best].value:.2f} for {best}: "
        f"{'a' if differs else 'no'} measurable gap. {unscored}"
    )
    details = [
        {column.capitalize(): name, "People": str(len(auc.labels)), "AUC": in_words(auc.estimate())}
        for name, auc in aucs.items()
    ]
    verdict: Verdict = "warn" if differs else "pass"
    subjects = aucs[worst].subjects if differs else ()
    return Answer(verdict, sentence.strip(), "Gap in AUC", gap, subjects, details=details)


def _halves(ages: pd.Series) -> pd.Series:
    middle = ages.median().round() if len(ages) else 0
    return (ages < middle).map({True: f"under {middle:.0f}", False: f"{middle:.0f} and over"})
