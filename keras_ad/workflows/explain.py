"""From a finished run to what its network relies on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.explanations.importance import Importance
from keras_ad.files import atomic, claimed, file_hash, fingerprint
from keras_ad.jobs import Failure, Workers
from keras_ad.progress import Progress, duration, say
from keras_ad.reports import importance, scores
from keras_ad.reports.exhibits import Exhibit, write_exhibits
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cost import explaining_seconds
from keras_ad.training.cross_validation import fold_jobs, worker_count
from keras_ad.training.job import FoldJob
from keras_ad.workflows.pending import Listing

PAGE = "explanation.html"
SHUFFLES = 3


@dataclass(frozen=True)
class Explained:
    page: Path
    exhibits: list[Exhibit]


def explain(
    run: str | Path,
    *,
    manifest: str | Path | None = None,
    shuffles: int = SHUFFLES,
    jobs: int | None = None,
) -> Explained:
    """Rank a run's features and regions, each person by the fold that held them out.

    The page, tables and figures go to `explanation/` in the run folder.

    Args:
        run: A finished run folder.
        manifest: Where the run's manifest is now, if it has moved.
        shuffles: How often each input is shuffled for its permutation importance.
        jobs: Folds at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the run is not finished, or its models or data are gone or changed.
    """
    finished = FinishedRun.read(Path(run))
    with claimed(finished.folder.path):
        plan = restored_plan(finished, manifest, CropStore(finished.folder.crops, jobs))
        with Workers(worker_count(jobs, plan.settings, len(plan.folds))) as workers:
            seconds = explaining_seconds(plan, shuffles, workers.count)
            say(f"Expect about {duration(seconds)}, or less where work is already done.")
            found = measure_importance(finished, plan, shuffles, workers)
        exhibits = [importance.feature_table(found), *importance.of_regions(found, plan)]
        page = finished.folder.explanation / PAGE
        title = f"What the network of {finished.folder.path.resolve().name} relies on"
        warnings = scores.warnings(finished.metrics)
        write_exhibits(page, title, exhibits, warnings, list(finished.config.cohorts))
    return Explained(page, exhibits)


def restored_plan(run: FinishedRun, manifest: str | Path | None, store: CropStore) -> Plan:
    """The people, folds and inputs that a run was trained on."""
    path = Path(manifest or run.config.manifest)
    if not path.is_file():
        raise InputError(f"{path}: the run's manifest is not there. Name it with --manifest.")
    plan = Listing.read(path).plan(run.config.settings, store)
    if plan.fingerprint() != run.config.data_fingerprint:
        raise InputError(
            *plan.failures,
            f"{path}: its people, values or images are not those that {run.folder.path} was "
            "trained on. Name the run's own manifest with --manifest, or train anew.",
        )
    return plan


def measure_importance(run: FinishedRun, plan: Plan, shuffles: int, workers: Workers) -> Importance:
    if shuffles < 1:
        raise InputError(f"--shuffles is {shuffles}. Give 1 or more.")
    if gone := [str(fold.model) for fold in run.folds.values() if not fold.model.is_file()]:
        raise InputError(
            *(f"{model} is gone. Train the run again to restore it." for model in gone)
        )
    probes = [_Probe.of(job, shuffles) for job in fold_jobs(run.folder, plan, workers)]
    failures = []
    if waiting := [probe for probe in probes if not probe.path.exists()]:
        with Progress("Explaining", len(waiting), "folds") as progress:
            for probe, outcome in workers.run(_Probe.measure, waiting):
                if isinstance(outcome, Failure):
                    failures.append(f"Fold {probe.fold.number} failed. {outcome.reason}")
                progress.advance()
    if failures:
        raise InputError(*failures)
    return Importance.of(plan, {probe.fold.number: dict(np.load(probe.path)) for probe in probes})


@dataclass(frozen=True)
class _Probe:
    fold: FoldJob
    shuffles: int
    path: Path

    @classmethod
    def of(cls, fold: FoldJob, shuffles: int) -> "_Probe":
        key = fingerprint(file_hash(fold.folder.model), shuffles)
        return cls(fold, shuffles, fold.folder.path / f"attention-{key}.npz")

    def measure(self) -> None:
        fold, settings = self.fold, self.fold.settings
        with fold.backend():
            from keras_ad.explanations.attention import probe_fold
            from keras_ad.models import load

            model, batch_size = load(fold.folder.model), settings.training.batch_size
            arrays = probe_fold(model, fold.test, batch_size, self.shuffles, settings.seed)
        with atomic(self.path) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
