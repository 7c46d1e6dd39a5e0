"""The multi-ROI network's attention and permutation importance, fold by fold in the workers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.explanations.importance import Importance
from keras_ad.files import atomic, file_hash, fingerprint
from keras_ad.jobs import Workers
from keras_ad.progress import Progress
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob


def measure_importance(run: FinishedRun, plan: Plan, shuffles: int, workers: Workers) -> Importance:
    if shuffles < 1:
        raise InputError(f"--shuffles is {shuffles}. Give 1 or more.")
    probes = [_Probe.of(job, shuffles) for job in fold_jobs(run.folder, plan, workers)]
    if waiting := {f"Fold {each.fold.number}": each for each in probes if not each.path.exists()}:
        with Progress("Explaining", len(waiting), "folds") as progress:
            workers.finish(_Probe.measure, waiting, ended=lambda _: progress.advance())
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
