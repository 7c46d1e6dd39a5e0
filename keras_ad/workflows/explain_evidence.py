"""The evidence that each fold of `--recipe best` finds in its test people, in the workers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.files import atomic, file_hash
from keras_ad.jobs import Workers
from keras_ad.progress import Progress
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cross_validation import fold_jobs
from keras_ad.training.job import FoldJob

EXAMPLES_AT_ONCE = 64


def measure_evidence(
    run: FinishedRun, plan: Plan, workers: Workers
) -> dict[int, dict[str, np.ndarray]]:
    """By fold, for the first repeat."""
    folds = [
        _Fold.of(job) for job in fold_jobs(run.folder, plan, workers)[: len(plan.first_repeat)]
    ]
    if waiting := {f"Fold {each.job.number}": each for each in folds if not each.path.exists()}:
        with Progress("Explaining", len(waiting), "folds") as progress:
            workers.finish(_Fold.measure, waiting, ended=lambda _: progress.advance())
    return {each.job.number: dict(np.load(each.path)) for each in folds}


@dataclass(frozen=True)
class _Fold:
    job: FoldJob
    path: Path

    @classmethod
    def of(cls, job: FoldJob) -> "_Fold":
        return cls(job, job.folder.path / f"evidence-{file_hash(job.folder.model)[:16]}.npz")

    def measure(self) -> None:
        with self.job.backend():
            from keras_ad.explanations.evidence import evidence, frozen_part
            from keras_ad.models import load
            from keras_ad.training.outputs import with_outputs_of

            job, probe = self.job, load(self.job.folder.model)
            if job.test.crops_file:
                job = with_outputs_of(frozen_part(probe), job, "<f4")
            parts = [evidence(probe, part) for part in job.test.in_parts(EXAMPLES_AT_ONCE)]
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        with atomic(self.path) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
