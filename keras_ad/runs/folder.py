"""A run on disk. Its `metrics.json` is written only when every fold is done."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from keras_ad.errors import InputError
from keras_ad.files import make_folder, write_json
from keras_ad.settings.study import Settings, flattened

FORMAT_VERSION = 1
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
    inputs: tuple[str, ...]
    features: dict[str, list[str]]
    """The columns of each tabular input, in the order in which the model takes them."""
    layout: dict[str, Any] | None
    precision: str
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
    def probabilities(self) -> Path:
        """Of the fold's test people. Written last."""
        return self.path / "probabilities.json"

    @property
    def is_done(self) -> bool:
        return self.probabilities.exists() and self.model.exists()


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.splits = path / "splits.csv"
        self.predictions = path / "predictions.csv"
        self.excluded = path / "excluded.csv"
        self.metrics = path / "metrics.json"
        self.report = path / "report.html"
        self.regions = path / "regions.png"
        self.crops = path / "crops"

    def fold(self, number: int) -> FoldFolder:
        return FoldFolder(self.path / f"fold-{number}")

    def read_config(self) -> RunConfig:
        try:
            return RunConfig.model_validate_json(self.config.read_bytes())
        except ValidationError as error:
            raise InputError(
                f"{self.config} is not from a run that this version of keras-ad can read. "
                "Choose another --out."
            ) from error

    def write_config(self, config: RunConfig) -> None:
        write_json(self.config, config.model_dump(mode="json"))

    @property
    def has_results(self) -> bool:
        return self.config.exists() and any(self.path.glob("fold-*/model.keras"))

    def require_same(self, settings: Settings, data_fingerprint: str | None = None) -> None:
        """Refuse to mix the folds of two runs, or to overwrite a result."""
        if not self.config.exists():
            return
        stored = self.read_config()
        before, now = flattened(stored.settings), flattened(settings)
        changes = [
            f"{key} was {before[key]}, not {now[key]}" for key in now if before[key] != now[key]
        ]
        if data_fingerprint not in (None, stored.data_fingerprint):
            changes.append("the people, their values or their images were different")
        if changes and self.has_results:
            raise self.taken("; ".join(changes))

    def taken(self, difference: str) -> InputError:
        return InputError(
            f"{self.path} holds another run: {difference}. "
            "Choose another --out, or remove its fold-* folders to train anew."
        )

    def remove_summaries(self) -> None:
        for path in (self.metrics, self.predictions, self.report):
            path.unlink(missing_ok=True)

    @contextmanager
    def claimed(self, settings: Settings) -> Iterator[None]:
        """Keep other commands out. A new folder is removed again if the input turns out bad."""
        is_new = not self.path.exists()
        make_folder(self.path)
        try:
            with FileLock(self.path / ".lock", timeout=0):
                self.require_same(settings)
                yield
        except Timeout as error:
            raise InputError(
                f"Another command is training in {self.path}. Wait, or choose another --out."
            ) from error
        except InputError:
            if is_new:
                shutil.rmtree(self.path)
            raise


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in PACKAGES}
