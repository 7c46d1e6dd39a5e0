"""A search's trials on disk. Each runs in a new process, and one that fails costs only itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.files import fingerprint, read_json, write_json
from keras_ad.jobs import Workers
from keras_ad.jobs.workers import DIED
from keras_ad.runs.folder import FoldFolder
from keras_ad.studies.dashboard import record_trial
from keras_ad.studies.hyperband import Candidate
from keras_ad.training.cross_validation import train_folds
from keras_ad.training.job import FoldJob
from keras_ad.training.resources import threads_of


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    stage: str
    folder: FoldFolder

    @property
    def outcome(self) -> Path:
        """Written last."""
        return self.folder.path / "trial.json"

    @property
    def failure(self) -> str | None:
        return read_json(self.outcome)["failure"]

    @property
    def score(self) -> float:
        return -1 if self.failure else self.folder.validation_score()

    def end(self, failure: str | None) -> None:
        values = self.candidate.values | {"epochs": self.candidate.epochs, "stage": self.stage}
        record_trial(self.folder, values, failed=bool(failure))
        write_json(self.outcome, values | {"failure": failure})
        self.folder.remove_checkpoints()


@dataclass
class Trials:
    plan: Plan
    """With one fold, and no test people."""
    folder: Path
    workers: Workers
    done: dict[FoldFolder, Trial] = field(default_factory=dict)

    def run(self, candidates: Sequence[Candidate], stage: str) -> list[Trial]:
        trials = [Trial(each, stage, self._folder_of(each)) for each in candidates]
        waiting = {trial.folder: trial for trial in trials if not trial.outcome.exists()}
        for folder in {trial.folder for trial in trials} - set(waiting):
            folder.remove_checkpoints()
        jobs = []
        for trial in waiting.values():
            try:
                jobs.append(self._job(trial))
            except InputError as error:
                trial.end(str(error))
        # A worker may have been killed through no fault of its trial, which gets one more try.
        for may_die in (True, False):
            for job, failure in train_folds(jobs, self.workers, stage):
                if not (may_die and failure == DIED):
                    waiting[job.folder].end(failure.reason if failure else None)
            jobs = [job for job in jobs if not waiting[job.folder].outcome.exists()]
        return [self.done.setdefault(trial.folder, trial) for trial in trials]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"trial": folder.path.name}
            | read_json(trial.outcome)
            | ({} if trial.failure else folder.kept_epoch())
            for folder, trial in self.done.items()
        ).rename(columns={"epoch": "kept_epoch"})

    def _folder_of(self, candidate: Candidate) -> FoldFolder:
        return FoldFolder(self.folder / fingerprint(candidate.values, candidate.epochs)[:10])

    def _job(self, trial: Trial) -> FoldJob:
        changes = trial.candidate.values | {"training.epochs": trial.candidate.epochs}
        plan = replace(self.plan, settings=self.plan.settings.changed(changes))
        return FoldJob.of(plan, 1, trial.folder, threads_of(self.workers, plan.settings))
