"""The checks that every report has."""

from keras_ad.evaluation.checks import confounds, rivals, sides
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import Findings
from keras_ad.evaluation.checks.leaks import input_leaks_label
from keras_ad.evaluation.checks.probabilities import calibrated
from keras_ad.evaluation.checks.subgroups import GROUPINGS, subgroups


def quick_checks(evidence: Evidence) -> Findings:
    found = Findings()
    found.ask("same_person_on_both_sides", sides.same_person, evidence)
    leaks = any(check.verdict == "fail" for check in found.checks)
    found.ask("input_leaks_label", input_leaks_label, evidence)
    for origin in confounds.ORIGINS:
        found.ask(f"{origin}_predicts_label", confounds.origin_predicts_label, evidence, origin)
    found.ask("missing_values_predict_label", confounds.missing_values_predict_label, evidence)
    found.ask("beats_chance", rivals.beats_chance, evidence, leaks)
    for name in rivals.BASELINES_IN_WORDS:
        found.ask(f"beats_{name}", rivals.beats_baseline, evidence, name, leaks)
    for column in GROUPINGS:
        found.ask(f"subgroups_by_{column}", subgroups, evidence, column)
    found.ask("calibration", calibrated, evidence)
    return found
