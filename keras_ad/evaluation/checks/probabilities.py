"""Whether the probabilities can be taken at their word."""

import numpy as np

from keras_ad.evaluation.calibration import Calibration
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import P_TO_WARN, Answer
from keras_ad.evaluation.predictions import as_arrays

ERROR_TO_WARN = 0.05
REWEIGHTED = (
    "The probabilities assume equally common classes, as after training with class weights, so "
    "they were first converted to the shares among these people."
)


def fair_calibration(evidence: Evidence) -> tuple[Calibration, bool]:
    """Of each person's first test, and whether it was converted to the shares of the classes.

    Where it is not known how the model was trained, it gets the reading that suits it better.
    """
    first_tests = evidence.predictions.sort_values("repeat").drop_duplicates("subject")
    given = Calibration(*as_arrays(first_tests.sort_values("subject"), evidence.classes))
    converted, weighted = given.at_class_shares(), evidence.class_weights
    if weighted is None:
        weighted = converted.log_loss() < given.log_loss()
    is_converted = weighted and not np.allclose(converted.probabilities, given.probabilities)
    return converted if is_converted else given, is_converted


def calibrated(evidence: Evidence) -> Answer:
    calibration, is_converted = fair_calibration(evidence)
    error, by_luck = calibration.error(evidence.seed), calibration.errors_if_true(evidence.seed)
    p = float((1 + (by_luck >= error.value).sum()) / (1 + len(by_luck)))
    is_off = p < P_TO_WARN and error.value >= ERROR_TO_WARN
    sentence = (
        f"They miss the observed shares by {error.value:.2f} on average, where true probabilities "
        f"would miss by up to {np.quantile(by_luck, 1 - P_TO_WARN):.2f}. "
        + "Do not read them as risks. " * is_off
        + REWEIGHTED * is_converted
    )
    return Answer("warn" if is_off else "pass", sentence.strip(), "Calibration error", error, p=p)
