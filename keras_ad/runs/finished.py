"""A run whose folds are all done, read back from its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from keras_ad.cohorts.tables.formulas import unguarded
from keras_ad.errors import InputError
from keras_ad.files import read_json
from keras_ad.runs.folder import FoldFolder, RunConfig, RunFolder


def read_predictions(path: Path) -> pd.DataFrame:
    # Classes may be called 1, NA or +.
    return pd.read_csv(path, converters=dict.fromkeys(["subject", "slice", "label"], unguarded))


@dataclass(frozen=True)
class FinishedRun:
    folder: RunFolder
    config: RunConfig
    metrics: dict[str, Any]
    predictions: pd.DataFrame

    @classmethod
    def read(cls, path: Path) -> Self:
        folder = RunFolder(path)
        needed = (folder.config, folder.predictions, folder.metrics)
        if absent := [file.name for file in needed if not file.is_file()]:
            raise InputError(
                f"{path}: not a finished run, as it has no {' or '.join(absent)}. Name the --out "
                "of `train` or `run`; if that was interrupted, run it again."
            )
        predictions = read_predictions(folder.predictions)
        return cls(folder, folder.read_config(), read_json(folder.metrics), predictions)

    @property
    def folds(self) -> dict[int, FoldFolder]:
        # Split by slice, a fold may be nobody's in `predictions`.
        scores = self.metrics.get("slices", self.metrics["model"])["accuracy"]["folds"]
        return {number: self.folder.fold(number) for number in range(1, len(scores) + 1)}

    def has_folds_of(self, other: Self) -> bool:
        """Whether each fold tests the same people, under the same labels."""
        mine, theirs = (
            set(run.predictions[["subject", "fold", "label"]].itertuples(index=False))
            for run in (self, other)
        )
        return mine == theirs and self.config.classes == other.config.classes
