"""`audit`: every check of one result, as a page and as `audit.json`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.data.likeness import alike_scans
from keras_ad.errors import InputError
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import Check, Findings, NotChecked
from keras_ad.evaluation.checks.quick import quick_checks
from keras_ad.files import claimed, make_folder, write_json
from keras_ad.reports import audit_page
from keras_ad.reports.scores import SYNTHETIC
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.folder import RunFolder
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


@dataclass(frozen=True)
class Audited:
    page: Path
    checks: list[Check]
    """As in `audit.json`, the worst first."""
    not_checked: list[NotChecked]
    notes: list[str]
    """That the data are synthetic, and how other software's files were understood."""
    failures: list[str]
    """A sentence for each job that failed. A failed check is a finding, and not among them."""

    def as_text(self) -> str:
        return "\n".join([*self.notes, audit_page.as_text(Findings(self.checks, self.not_checked))])


def audit(
    source: str | Path,
    *,
    quick: bool = False,
    manifest: str | Path | None = None,
    splits: str | Path | None = None,
    predictions: str | Path | None = None,
    features: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Audited:
    """Check a result for leaks, confounds and overclaims, and write `audit.json` and `audit.html`.

    A run is also trained again in a few other ways, in its folder `audit/`. Their cost is stated
    first, and a second call trains only what is missing.

    Args:
        source: A finished run. Or, for other software's result, a manifest, or a folder with
            `manifest.csv`, `splits.csv` and `predictions.csv`.
        quick: Leave out the checks that train or run the network.
        manifest: Where a run's manifest is now, if it has moved.
        splits: Other software: who was trained on and tested, unless the manifest says so.
        predictions: Other software: the probabilities, unless the manifest has them.
        features: Other software: the manifest's columns that the model saw; by default any may be.
        out: The folder for the page and the record; by default `source`, if that is a folder.
        jobs: Folds or images at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If a file cannot be read, the run is not finished, or an option is for the
            other kind of source.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a run folder, or a manifest.")
    if not (out or source.is_dir()):
        raise InputError(f"{source} is a file, so name a folder for the audit with --out.")
    folder = Path(out or source)
    if not _is_a_run(source):
        return _of_other_software(source, manifest, splits, predictions, features, folder, jobs)
    foreign = {"--splits": splits, "--predictions": predictions, "--features": features}
    if given := [option for option, value in foreign.items() if value is not None]:
        raise InputError(
            f"{source} is a run, which has its own {' and '.join(given)}. Leave that out, or name "
            "a manifest in place of the run."
        )
    run = FinishedRun.read(source)
    with claimed(source):
        make_folder(folder)
        return _of_run(run, manifest, quick, folder, jobs)


def _is_a_run(source: Path) -> bool:
    """Other software writes a `config.json` too."""
    config = RunFolder(source).config
    return config.is_file() and b'"data_fingerprint"' in config.read_bytes()


def _of_run(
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


def _of_other_software(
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
