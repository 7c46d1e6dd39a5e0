"""All that a stage of training needs to go on after a kill, saved after every epoch."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import keras
import numpy as np
import tensorflow as tf
from pydantic import BaseModel, ValidationError

from keras_ad.files import atomic, write_json
from keras_ad.layers.scheduling import ON_TENSORFLOW
from keras_ad.runs.energy import FoldEnergy, UnknownEnergy
from keras_ad.runs.folder import versions
from keras_ad.training.callbacks import EarlyStoppingAfter, History
from keras_ad.training.compiled import state_of
from keras_ad.training.job import FoldJob
from keras_ad.training.meter import Stages

RECORD, ARRAYS = "record.json", "arrays"


class Record(BaseModel):
    key: str
    epochs: list[dict[str, int | float]]
    stopped: bool
    wait: int
    best_loss: float
    best_epoch: int
    energy: FoldEnergy | UnknownEnergy

    @property
    def last_is_best(self) -> bool:
        return self.best_epoch == len(self.epochs) - 1


def stage_key(job: FoldJob, policy: str, start: keras.Model) -> str:
    """Of all that decides a stage's weights. A file of crops is named after its content."""
    examples = [
        asdict(part) | {"crops_file": part.crops_file and part.crops_file.name}
        for part in (job.train, job.validation)
    ]
    settings = job.settings.model_dump(mode="json", exclude={"energy"})
    parts = [versions(), policy, job.number, settings, examples]
    key = hashlib.sha256(json.dumps(parts, default=lambda array: array.tolist()).encode())
    for variable in state_of(start):
        key.update(_bytes(variable))
    return key.hexdigest()


class Checkpoint(keras.callbacks.Callback):
    """The last of the callbacks. Keras's `BackupAndRestore` would lose the others' state."""

    def __init__(
        self, path: Path, key: str, history: History, stopping: EarlyStoppingAfter, stages: Stages
    ) -> None:
        super().__init__()
        self.path, self.key = path, key
        self.history, self.stopping, self.stages = history, stopping, stages

    def restore(self, model: keras.Model, epochs: int) -> range:
        """Returns the epochs that are left: all, if the file is damaged or of other work."""
        self.set_model(model)
        self._variables = [*state_of(model), *model.optimizer.variables]
        if not (record := self._record()):
            self.history.path.unlink(missing_ok=True)
            return range(epochs)
        with ZipFile(self.path) as archive, archive.open(ARRAYS) as file:
            for variable in self._variables:
                variable.assign(_read_like(variable, file))
            self.stopping.best_weights = (
                model.get_weights()
                if record.last_is_best
                else [_read_like(weights, file) for weights in model.weights]
            )
        self.stopping.wait, self.stopping.best = record.wait, record.best_loss
        self.stopping.best_epoch = record.best_epoch
        self.history.epochs = record.epochs
        write_json(self.history.path, record.epochs)
        self.stages.go_on_from(record.energy)
        return range(0) if record.stopped else range(len(record.epochs), epochs)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        record = Record(
            key=self.key,
            epochs=self.history.epochs,
            stopped=self.model.stop_training,
            wait=self.stopping.wait,
            best_loss=self.stopping.best,
            best_epoch=self.stopping.best_epoch,
            energy=self.stages.energy(),
        )
        best: Iterable[np.ndarray] = () if record.last_is_best else self.stopping.best_weights
        with atomic(self.path) as draft, ZipFile(draft, "w") as archive:
            archive.writestr(RECORD, record.model_dump_json())
            # One array at a time, since a ViT's state takes a gigabyte.
            with archive.open(ARRAYS, "w", force_zip64=True) as file:
                for values in (*self._variables, *best):
                    file.write(_bytes(values))

    def _record(self) -> Record | None:
        try:
            with ZipFile(self.path) as archive:
                record = Record.model_validate_json(archive.read(RECORD))
                return record if record.key == self.key and not archive.testzip() else None
        except (FileNotFoundError, BadZipFile, KeyError, ValidationError):
            return None


def _bytes(values: keras.Variable | np.ndarray) -> bytes:
    if ON_TENSORFLOW and isinstance(values, keras.Variable):
        # Keras takes two operations to read one, which shows in hundreds of small variables.
        values = tf.raw_ops.ReadVariableOp(resource=values.handle, dtype=values.dtype)
    return np.asarray(values).tobytes()


def _read_like(variable: keras.Variable, file: IO[bytes]) -> np.ndarray:
    dtype = np.dtype(variable.dtype)
    content = file.read(math.prod(variable.shape) * dtype.itemsize)
    return np.frombuffer(content, dtype).reshape(variable.shape)
