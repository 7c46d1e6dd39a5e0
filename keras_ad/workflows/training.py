"""The work behind `train`, in a folder that is claimed. Its libraries take seconds to load."""

from collections.abc import Sequence
from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import plan_run
from keras_ad.files import read_json
from keras_ad.jobs import Workers
from keras_ad.progress import say
from keras_ad.reports.scores import as_text
from keras_ad.runs.folder import RunFolder
from keras_ad.settings.study import Settings
from keras_ad.training.cross_validation import train_folds
from keras_ad.training.resources import worker_count
from keras_ad.training.weights import require_weights
from keras_ad.workflows.pending import Listing, PendingRun, remarks_on
from keras_ad.workflows.trained import Trained


def cross_validate(manifest: Path, run: RunFolder, settings: Settings, jobs: int | None) -> Trained:
    listing = Listing.read(manifest)
    settings = listing.completed(settings)
    run.require_same(settings)
    if settings.weights and not run.has_results:
        plan_run(listing.rows, settings)  # Refuses bad input before anything is downloaded.
        require_weights(settings)  # And their absence, before any image is read.
    plan = listing.plan(settings, CropStore(run.crops, jobs))
    pending = PendingRun.of(listing, plan, run)
    for line in remarks_on(plan):
        say(line)
    with Workers(worker_count(jobs, plan.settings, len(plan.folds))) as workers:
        if failed_folds := train_runs([pending], workers):
            return Trained(run.report, None, plan.failures + failed_folds)
    metrics = read_json(run.metrics)
    return Trained(run.report, metrics, plan.failures, as_text(metrics))


def train_runs(runs: Sequence[PendingRun], workers: Workers, title: str = "Training") -> list[str]:
    """Each run is finished as soon as its folds are. Returns a sentence for each that failed."""
    by_path, failures = {run.folder.path: run for run in runs}, []
    to_come = {path: run.folds_left for path, run in by_path.items()}
    for path, run in by_path.items():
        run.begin()
        if not to_come[path]:
            run.finish()
    jobs = [job for run in by_path.values() for job in run.jobs(workers)]
    for job, failure in train_folds(jobs, workers, title):
        path = job.folder.path.parent
        if failure:
            failures.append(f"Fold {job.number} of {path} failed. {failure.reason}")
            continue
        to_come[path] -= 1
        if not to_come[path]:
            by_path[path].finish()
    return failures
