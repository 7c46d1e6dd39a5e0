"""`report`: one run's page anew, or several runs side by side."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_ad.cohorts.problems import Problems
from keras_ad.errors import InputError
from keras_ad.evaluation.checks.quick import quick_checks
from keras_ad.files import make_folder
from keras_ad.reports.comparison import PAGE, comparison_tables, write_comparison
from keras_ad.reports.run_page import write_run_page
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun
from keras_ad.workflows.evidence import stored_evidence


@dataclass(frozen=True)
class Report:
    page: Path
    tables: list[ResultTable]


def report(runs: str | Path | Sequence[str | Path], out: str | Path | None = None) -> Report:
    """Compare finished runs with the first, by paired tests where their folds are the same.

    Args:
        runs: Run folders. For one alone and no `out`, its own `report.html` is written anew.
        out: A folder for the page, the tables and the figure; by default `comparison` in the
            first run.

    Raises:
        InputError: If a folder is not a finished run, or `out` holds other files.
    """
    finished = _read([runs] if isinstance(runs, str | Path) else runs)
    tables, first = comparison_tables(finished), next(iter(finished.values()))
    if len(finished) == 1 and out is None:
        write_run_page(first, quick_checks(stored_evidence(first)))
        return Report(first.folder.report, tables)
    folder = Path(out or first.folder.path / "comparison")
    make_folder(folder)
    if any(folder.iterdir()) and not (folder / PAGE).exists():
        raise InputError(f"--out {folder} holds other files. Name a new or empty folder.")
    return Report(write_comparison(finished, tables, folder), tables)


def _read(runs: Sequence[str | Path]) -> dict[str, FinishedRun]:
    """Each under the part of its path that tells it from the others."""
    paths = list(dict.fromkeys(Path(run).resolve() for run in runs))
    if not paths:
        raise InputError("No run was given. Name the --out of `train` or `run`.")
    shared = os.path.commonpath([path.parent for path in paths])
    finished: dict[str, FinishedRun] = {}
    problems = Problems()
    for path in paths:
        with problems.caught():
            finished[str(path.relative_to(shared))] = FinishedRun.read(path)
    problems.raise_any()
    return finished
