"""An audit as a page."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from keras_ad.evaluation.calibration import Calibration
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import Findings
from keras_ad.evaluation.checks.probabilities import REWEIGHTED, fair_calibration
from keras_ad.reports.figures import COLOURS
from keras_ad.reports.pages import png, write_page

PANEL_INCHES = 4
PIXELS_PER_INCH = 100


def write_audit_page(
    path: Path,
    name: str,
    evidence: Evidence,
    findings: Findings,
    *,
    warnings: Sequence[str],
    notes: Sequence[str],
    cohorts: Sequence[str],
) -> None:
    calibration, is_converted = fair_calibration(evidence)
    figure = reliability(calibration, evidence.classes)
    tested = evidence.predictions.drop_duplicates("subject")["label"]
    write_page(
        path,
        "audit.html",
        name=name,
        classes=evidence.classes,
        people=", ".join(f"{(tested == label).sum()} {label}" for label in evidence.classes),
        findings=findings,
        warnings=warnings,
        notes=notes,
        cohorts=cohorts,
        reliability=png(figure),
        width=round(figure.get_figwidth() * PIXELS_PER_INCH),
        reweighted=REWEIGHTED * is_converted,
    )


def reliability(calibration: Calibration, classes: Sequence[str]) -> Figure:
    shown = range(len(classes) == 2, len(classes))
    figure = Figure(figsize=(PANEL_INCHES * len(shown), PANEL_INCHES), layout="constrained")
    for axes, number in zip(figure.subplots(1, len(shown), squeeze=False).flat, shown, strict=True):
        curve = calibration.curve(number)
        ends = (curve[["lowest", "highest"]].T - curve["observed"]).abs()
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.errorbar(curve["given"], curve["observed"], ends, fmt="o-", color=COLOURS[0])
        for people, *point in curve[["people", "given", "observed"]].itertuples(index=False):
            axes.annotate(people, tuple(point), (6, -10), textcoords="offset points", fontsize=8)
        axes.set_xlabel(f"Probability of {classes[number]}", parse_math=False)
        axes.set(ylabel="Observed share", xlim=(-0.04, 1.06), ylim=(-0.06, 1.04), aspect="equal")
        axes.spines[["top", "right"]].set_visible(False)
    return figure
