"""From a manifest to a run folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_ad.data.crops import CropStore
from keras_ad.jobs import Workers
from keras_ad.progress import say
from keras_ad.runs.folder import RunFolder
from keras_ad.settings.study import Settings
from keras_ad.training.cross_validation import fold_jobs, train_folds
from keras_ad.training.resources import worker_count
from keras_ad.workflows.pending import Listing, PendingRun, remarks_on


@dataclass(frozen=True)
class Trained:
    report: Path
    metrics: dict[str, Any] | None
    """The content of `metrics.json`, or None if a fold failed."""
    failures: list[str]
    """A sentence for each scan or fold that failed."""


def train(
    manifest: str | Path,
    out: str | Path,
    *,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> Trained:
    """Cross-validate a network on a manifest, and write the run folder with its report.

    Called again, it trains only the folds that are missing.

    Args:
        manifest: From `preprocess`; or one whose images are aligned, or that has none.
        out: The run folder.
        settings: By default the multi-ROI paper's. See `load_settings`.
        jobs: How many folds to train at once; by default one a core, as far as memory allows.

    Raises:
        InputError: Before any training, if the input is bad or `out` holds another run.
    """
    listing, run = Listing.read(Path(manifest)), RunFolder(Path(out))
    settings = listing.completed(settings or Settings())
    with run.claimed(settings):
        plan = listing.plan(settings, CropStore(run.crops, jobs))
        pending = PendingRun.of(listing, plan, run)
        pending.begin()
        for line in remarks_on(plan):
            say(line)
        with Workers(worker_count(jobs, plan.settings, len(plan.folds))) as workers:
            failed_folds = [
                f"Fold {job.number} failed. {failure.reason}"
                for job, failure in train_folds(fold_jobs(run, plan, workers), workers)
                if failure
            ]
        metrics = None if failed_folds else pending.finish()
    return Trained(run.report, metrics, plan.failures + failed_folds)
