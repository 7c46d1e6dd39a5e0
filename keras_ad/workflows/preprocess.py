"""`preprocess`: from a manifest of raw scans to one of aligned brains, with volumes and QC."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.disk.images import PREPROCESS_RECORD
from keras_ad.cohorts.manifest import (
    read_exclusions,
    read_manifest,
    write_exclusions,
    write_manifest,
)
from keras_ad.errors import InputError
from keras_ad.files import claimed, file_hash, is_machine_fault, require_format, write_json
from keras_ad.imaging.overrules import offer_overrules, overruled, read_overrules
from keras_ad.imaging.prepared_rows import with_results
from keras_ad.imaging.scan_folders import FORMAT_VERSION, PREVIEW, ScanFolder, ScanResult
from keras_ad.jobs import Failure, default_jobs, run_jobs
from keras_ad.progress import Progress, say
from keras_ad.reports.contact_sheet import Entry, write_contact_sheet
from keras_ad.runs.receipt import Receipt, images_of
from keras_ad.settings.preprocessing import Preprocessing

MANIFEST = "manifest.csv"
OUTPUTS = ("manifest*.csv", "qc*", PREPROCESS_RECORD, "scans/*/*")
# Where `run` and `predict` keep them.
PREPROCESSED = "preprocessed"
OUTPUTS_IN_A_PARENT = tuple(f"{PREPROCESSED}/{pattern}" for pattern in OUTPUTS)
GIB_PER_JOB = 2.0
# On one core of a recent server.
SECONDS_TO_PREPARE = {"full": 13.0, "reduced": 3.0}
SECONDS_TO_CHECK = {"mni": 0.5, "aligned": 0.05}
SECONDS_TO_START = 4.0


@dataclass(frozen=True)
class Preprocessed:
    manifest: Path
    problems: dict[str, str]
    """Of each scan that was unreadable or failed QC."""
    unfinished: list[str] = field(default_factory=list)
    """Those among them whose worker broke down, so that another try may succeed."""
    summary: str = ""

    @property
    def failures(self) -> list[str]:
        return [f"{scan}: {problem}" for scan, problem in self.problems.items()]


def preprocess(
    manifest: str | Path,
    out: str | Path,
    *,
    settings: Preprocessing | None = None,
    jobs: int | None = None,
) -> Preprocessed:
    """Register and measure a manifest's scans, and write `out/manifest.csv` and `out/qc.html`.

    Scans whose space is `mni` or `aligned` are only checked, and rows without an image pass
    through. A bad scan stays in the manifest with `qc` set to `fail`. Run again, it skips every
    scan whose content and settings are the same, and applies `out/qc_overrules.csv`.

    Args:
        manifest: The CSV of scans. It is never changed.
        out: The folder to write to.
        settings: How to register and check; by default at full size.
        jobs: Scans at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the manifest or the arguments are wrong. Nothing is written then.
    """
    manifest = Path(manifest)
    rows, excluded = read_manifest(manifest), read_exclusions(manifest)
    return preprocess_rows(rows, excluded, manifest, Path(out), settings or Preprocessing(), jobs)


def preprocess_rows(
    rows: pd.DataFrame,
    excluded: pd.DataFrame,
    manifest: Path,
    out: Path,
    settings: Preprocessing,
    jobs: int | None,
) -> Preprocessed:
    """`preprocess` for some or all of the rows of `manifest`."""
    out = out.absolute()
    _check_arguments(manifest, out / MANIFEST, jobs)
    with claimed(out):
        overrules = read_overrules(out, rows, excluded)
        asked = [_record(manifest, settings), rows, excluded, overrules]
        receipt = Receipt(out, Preprocessed, asked, images_of(rows))
        if not (done := receipt.result()):
            done = _prepare(rows, excluded, overrules, manifest, out, settings, jobs)
            if not done.unfinished:
                receipt.keep(done, OUTPUTS)
    say(done.summary)
    return done


def _prepare(
    rows: pd.DataFrame,
    excluded: pd.DataFrame,
    overrules: pd.DataFrame,
    manifest: Path,
    out: Path,
    settings: Preprocessing,
    jobs: int | None,
) -> Preprocessed:
    target = out / MANIFEST
    if "qc" in rows:
        rows = rows.assign(qc=rows["qc"].mask(rows["scan"].map(overrules["qc"]) == "pass"))

    folders, unreadable = _find_folders(_rows_to_do(rows), out, settings)
    filled, broken = _fill_folders(folders, jobs)
    results = _earlier_failures(rows) | unreadable | _fail_odd_grids(filled)
    automatic = {scan: results[scan] for scan in rows["scan"] if scan in results}
    results = overruled(automatic, folders, overrules)

    entries = [_entry(scan, results[scan], automatic[scan], folders.get(scan)) for scan in results]
    sheet = write_contact_sheet(entries, out, synthetic=(rows["cohort"] == "synthetic").any())
    write_json(out / PREPROCESS_RECORD, _record(manifest, settings))
    offer_overrules(out)
    write_exclusions(excluded, target)
    write_manifest(with_results(rows, results, folders, settings), target)

    problems = {scan: result.problem for scan, result in results.items() if result.problem}
    unfinished = [scan for scan in broken if overrules["qc"].get(scan) != "fail"]
    passed = f"{len(results) - len(problems)} of {len(results)} scans pass QC"
    return Preprocessed(target, problems, unfinished, f"{passed}. Look at them in {sheet}")


def preprocessing_seconds(rows: pd.DataFrame, settings: Preprocessing, jobs: int | None) -> float:
    """About how long `preprocess` takes on these rows, if none of them is done yet."""
    seconds = {"native": SECONDS_TO_PREPARE[settings.size], **SECONDS_TO_CHECK}
    workers = jobs or default_jobs(GIB_PER_JOB)
    counts = _rows_to_do(rows)["space"].value_counts().to_dict()
    rounds = {space: math.ceil(count / workers) for space, count in counts.items()}
    return SECONDS_TO_START * bool(rounds) + sum(seconds[space] * rounds[space] for space in rounds)


def _check_arguments(manifest: Path, target: Path, jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more.")
    if target.exists() and target.samefile(manifest):
        raise InputError(f"{target} would overwrite its own input. Give another folder as --out.")
    if target.exists() and not target.with_name(PREPROCESS_RECORD).exists():
        raise InputError(f"{target} is not from `preprocess`. Give another folder as --out.")
    require_format(target.with_name(PREPROCESS_RECORD), FORMAT_VERSION)


def _rows_to_do(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[~rows["scan"].isin(list(_earlier_failures(rows)))]
    return rows.reindex(columns=["scan", "image", "space"]).dropna(subset="image")


def _earlier_failures(rows: pd.DataFrame) -> dict[str, ScanResult]:
    """A verdict of the user's, or of an earlier run with more to go on, is not overturned."""
    rows = rows.reindex(columns=["scan", "qc", "qc_reason"])
    return {
        scan: ScanResult(problem=reason if pd.notna(reason) else "The manifest marks it as failed.")
        for scan, qc, reason in rows.itertuples(index=False)
        if qc == "fail"
    }


def _find_folders(
    rows: pd.DataFrame, out: Path, settings: Preprocessing
) -> tuple[dict[str, ScanFolder], dict[str, ScanResult]]:
    folders, unreadable = {}, {}
    for scan, image, space in rows.itertuples(index=False):
        try:
            folders[scan] = ScanFolder.under(out, scan, Path(image), space, settings)
        except InputError as error:
            unreadable[scan] = ScanResult(problem=str(error))
    return folders, unreadable


def _fill_folders(
    folders: dict[str, ScanFolder], jobs: int | None
) -> tuple[dict[str, ScanResult], list[str]]:
    """Each scan's result, and the scans whose job broke down before it had one."""
    results = {folder: done for folder in folders.values() if (done := folder.finished_result())}
    waiting, broken = [folder for folder in folders.values() if folder not in results], set()
    if results:
        say(f"Preprocessing: {len(results)} of {len(folders)} scans are done already.")
    if waiting:
        with Progress("Preprocessing", len(waiting), "scans") as progress:
            for folder, result in run_jobs(_work, waiting, jobs or default_jobs(GIB_PER_JOB)):
                if isinstance(result, Failure):
                    broken.add(folder)
                    result = ScanResult(problem=result.reason)
                results[folder] = result
                progress.advance()
    unfinished = [scan for scan, folder in folders.items() if folder in broken]
    return {scan: results[folder] for scan, folder in folders.items()}, unfinished


def _work(folder: ScanFolder) -> ScanResult:
    # Imported here, so that only workers load the imaging libraries.
    from keras_ad.imaging.scan_job import fill_folder

    try:
        return fill_folder(folder)
    except InputError as error:
        if is_machine_fault(error):
            raise
        return ScanResult(problem=str(error))


def _fail_odd_grids(results: dict[str, ScanResult]) -> dict[str, ScanResult]:
    grids = Counter(result.grid for result in results.values() if result.grid)
    usual = max(grids, key=grids.__getitem__, default=None)
    return results | {
        scan: replace(
            result,
            problem=f"Aligned scans share one grid, but this one has {result.grid} and most have "
            f"{usual}. Resample it, or set the space of all to native to have them registered.",
        )
        for scan, result in results.items()
        if result.grid not in (None, usual)
    }


def _entry(
    scan: str, result: ScanResult, automatic: ScanResult, folder: ScanFolder | None
) -> Entry:
    preview = folder.path / PREVIEW if folder and PREVIEW in result.files else None
    passed_despite = None if result.problem else automatic.problem
    return Entry(scan, result.problem, preview, result.fit.get("correlation"), passed_despite)


def _record(manifest: Path, settings: Preprocessing) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "settings": settings.model_dump(),
        "manifest": str(manifest.absolute()),
        "manifest_hash": file_hash(manifest),
    }
