"""A run on disk. Its `metrics.json` is written only when every fold is done."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd
from pydantic import BaseModel

from keras_ad.errors import InputError
from keras_ad.files import read_json, write_json
from keras_ad.runs.records import OTHER_DATA, read_record
from keras_ad.settings.study import Settings, differences

FORMAT_VERSION = 1
OUTPUTS = ("*.json", "*.csv", "*.html", "*.png", "fold-*/[!.]*", "crops/*")
PACKAGES = ("keras-ad", "keras", "tensorflow", "numpy", "scikit-learn")


class RunConfig(BaseModel):
    """`config.json`: what was asked for, and what the data made of it."""

    format_version: int = FORMAT_VERSION
    versions: dict[str, str]
    manifest: Path
    manifest_sha256: str
    data_fingerprint: str
    """Of the people, their folds, labels, features and voxels."""
    settings: Settings
    classes: tuple[str, ...]
    label_rule: str
    cohorts: dict[str, dict[str, int]]
    """People by cohort and class."""
    demographics: list[dict[str, str]]
    qc_failures: dict[str, int]
    """Scans by class."""
    inputs: tuple[str, ...]
    features: dict[str, list[str]]
    """The columns of each tabular input, in the order in which the model takes them."""
    layout: dict[str, Any] | None
    precision: str
    weights: str | None = None
    """The pretrained weights that the network started from, if any."""
    synthetic: bool
    leaks: list[str]
    notes: list[str]


@dataclass(frozen=True)
class FoldFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model.keras"

    @property
    def history(self) -> Path:
        return self.path / "history.json"

    @property
    def first_stage(self) -> Path:
        """The history of Vi-ADiM's first stage."""
        return self.path / "first_stage.json"

    @property
    def record(self) -> Path:
        """What the fold's model can do. Folds of the first release have none."""
        return self.path / "fold.json"

    @property
    def choice(self) -> Path:
        """What `--recipe best` compared in this fold, and what it chose."""
        return self.path / "choice.json"

    @property
    def energy(self) -> Path:
        return self.path / "energy.json"

    @property
    def validation_probabilities(self) -> Path:
        return self.path / "validation_probabilities.json"

    @property
    def probabilities(self) -> Path:
        """Of the fold's test people. Written last."""
        return self.path / "probabilities.json"

    @property
    def lock(self) -> Path:
        return self.path / ".training"

    def checkpoint(self, history: Path) -> Path:
        """Of the stage that has this history."""
        return history.with_suffix(".checkpoint")

    def remove_checkpoints(self) -> None:
        for history in (self.first_stage, self.history):
            self.checkpoint(history).unlink(missing_ok=True)

    @property
    def is_done(self) -> bool:
        return self.probabilities.exists() and self.model.exists()

    def epochs(self) -> list[dict[str, float]]:
        return read_json(self.history) if self.history.exists() else []

    def epochs_done(self) -> int:
        return sum(
            len(read_json(path)) for path in (self.first_stage, self.history) if path.exists()
        )

    def kept_epoch(self) -> dict[str, float]:
        return min(self.epochs(), key=lambda epoch: epoch["val_loss"])

    def validation_score(self) -> float:
        """Accuracy at the kept epoch. The loss breaks ties, and never outweighs one person."""
        kept = self.kept_epoch()
        return kept["val_accuracy"] - 1e-6 * kept["val_loss"] / (1 + kept["val_loss"])

    def clear(self) -> None:
        """The checkpoints stay: only the fold's job can tell whether they are of its work."""
        learned = (self.model, self.history, self.first_stage, self.choice, self.energy)
        for path in (self.probabilities, *learned):
            path.unlink(missing_ok=True)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.splits = path / "splits.csv"
        self.predictions = path / "predictions.csv"
        self.slice_predictions = path / "slice_predictions.csv"
        self.validation_predictions = path / "validation_predictions.csv"
        self.excluded = path / "excluded.csv"
        self.metrics = path / "metrics.json"
        self.report = path / "report.html"
        self.regions = path / "regions.png"
        self.crops = path / "crops"
        self.explanation = path / "explanation"

    def fold(self, number: int) -> FoldFolder:
        return FoldFolder(self.path / f"fold-{number}")

    def read_config(self) -> RunConfig:
        return read_record(RunConfig, self.config, "Upgrade, or choose another --out.")

    def write_config(self, config: RunConfig) -> None:
        write_json(self.config, config.model_dump(mode="json"))

    @property
    def has_results(self) -> bool:
        patterns = ("fold-*/model.keras", "fold-*/probabilities.json", self.metrics.name)
        return any(any(self.path.glob(pattern)) for pattern in patterns)

    def require_same(self, settings: Settings) -> None:
        """Refuse to mix the folds of two runs, or to overwrite a result or a user's own files."""
        if not self.config.exists():
            self._require_unused()
            return
        changes = differences(self.read_config().settings, settings)
        if changes and self.has_results:
            raise self.taken("; ".join(changes))

    def require_same_data(self, data_fingerprint: str, subjects: Iterable[str]) -> None:
        if not self.has_results or self.read_config().data_fingerprint == data_fingerprint:
            return
        difference = OTHER_DATA
        if self.splits.exists():
            before = pd.read_csv(self.splits, dtype="str", keep_default_na=False)["subject"]
            if changed := sorted(set(before) ^ set(subjects)):
                difference = f"{len(changed)} people have come or gone, such as {changed[0]}"
        raise self.taken(difference)

    def taken(self, difference: str) -> InputError:
        return InputError(
            f"{self.path} holds another run: {difference}. Choose another --out; or, to train "
            "anew and keep any preprocessing, remove its metrics.json and fold-* folders."
        )

    def _require_unused(self) -> None:
        ours = [
            self.splits,
            self.predictions,
            self.slice_predictions,
            self.validation_predictions,
            self.excluded,
            self.metrics,
            self.report,
            self.regions,
        ]
        if present := [path.name for path in [*ours, *self.path.glob("fold-*")] if path.exists()]:
            raise InputError(
                f"{self.path} has {', '.join(present)} but no config.json, so they are not known "
                "to be from this run. Choose another --out, or move them away."
            )

    def remove_summaries(self) -> None:
        for path in (self.metrics, self.predictions, self.report):
            path.unlink(missing_ok=True)


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in PACKAGES}
