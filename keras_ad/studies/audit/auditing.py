"""The work behind `audit`. Its libraries take seconds to load."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.data.likeness import alike_scans
from keras_ad.errors import InputError
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import Findings
from keras_ad.evaluation.checks.quick import quick_checks
from keras_ad.files import claimed, write_json
from keras_ad.reports import audit_page
from keras_ad.reports.stamps import SYNTHETIC
from keras_ad.runs.finished import FinishedRun
from keras_ad.studies.audit.audited import Audited
from keras_ad.studies.audit.foreign import read_result
from keras_ad.studies.audit.retraining import SLOW_CHECKS, slow_checks
from keras_ad.workflows.evidence import (
    AUDIT_PAGE,
    AUDIT_RECORD,
    checks_with_images,
    run_evidence,
    stored_evidence,
)
from keras_ad.workflows.pending import Listing
from keras_ad.workflows.restoring import restored_plan

FORMAT_VERSION = 1
WORK = "audit"


def of_run(
    run: FinishedRun, manifest: str | Path | None, quick: bool, out: Path, jobs: int | None
) -> Audited:
    failures = []
    try:
        plan = restored_plan(run, manifest, CropStore(run.folder.crops, jobs))
    except InputError as error:
        if manifest:
            raise
        evidence = stored_evidence(run)
        findings = quick_checks(evidence)
        for name in ("duplicate_images", *SLOW_CHECKS):
            findings.skip(name, error.problems[-1])
    else:
        evidence = run_evidence(run, plan.selection)
        rows = plan.selection.rows
        alike = plan.alike if plan.needs_images else alike_scans(rows, run.folder.crops, jobs)
        findings = checks_with_images(evidence, rows, alike)
        listing = Listing.read(Path(manifest or run.config.manifest))
        work = run.folder.path / WORK
        failures = slow_checks(findings, evidence, run, listing, plan, work, quick, jobs)
    return _written(
        out, run.folder.path, evidence, findings, list(run.config.cohorts), [], failures
    )


def of_other_software(
    source: Path,
    manifest: str | Path | None,
    splits: str | Path | None,
    predictions: str | Path | None,
    features: str | Sequence[str] | None,
    out: Path,
    jobs: int | None,
) -> Audited:
    result = read_result(source, manifest, splits, predictions, features)
    evidence, rows = result.evidence, result.rows
    with claimed(out):
        findings = checks_with_images(evidence, rows, alike_scans(rows, out / WORK, jobs))
        for name in SLOW_CHECKS:
            findings.skip(name, "It needs the model, and this result is from other software.")
        cohorts = list(rows["cohort"].unique())
        return _written(out, source, evidence, findings, cohorts, result.notes, [])


def _written(
    out: Path,
    source: Path,
    evidence: Evidence,
    findings: Findings,
    cohorts: list[str],
    notes: list[str],
    failures: list[str],
) -> Audited:
    is_synthetic = "synthetic" in cohorts
    audit_page.write_audit_page(
        out / AUDIT_PAGE,
        source.resolve().name,
        evidence,
        findings,
        warnings=[SYNTHETIC] * is_synthetic,
        notes=notes,
        cohorts=cohorts,
    )
    record = {
        "format_version": FORMAT_VERSION,
        "classes": evidence.classes,
        "synthetic": is_synthetic,
        "notes": notes,
        "checks": [asdict(check) for check in findings.worst_first()],
        "not_checked": [asdict(each) for each in findings.not_checked],
    }
    write_json(out / AUDIT_RECORD, record)
    notes = [SYNTHETIC] * is_synthetic + notes
    return Audited(out / AUDIT_PAGE, findings.worst_first(), findings.not_checked, notes, failures)
