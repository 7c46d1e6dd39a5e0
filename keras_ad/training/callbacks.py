"""What happens between epochs: the learning rate, the learning curves, and when to stop."""

import math
import time
from pathlib import Path

import keras
import numpy as np

from keras_ad.errors import InputError
from keras_ad.files import write_json
from keras_ad.settings.training import Training
from keras_ad.training.meter import Spans

LAST_SHARE_OF_RATE = 0.01


def schedule(training: Training) -> list[keras.callbacks.Callback]:
    cosine = keras.callbacks.LearningRateScheduler(lambda epoch: cosine_rate(training, epoch))
    return [cosine] if training.schedule == "cosine" else []


def cosine_rate(training: Training, epoch: int) -> float:
    """Vi-ADiM's equation 7. Epochs count from 0."""
    wave = (1 + math.cos(math.pi * epoch / training.epochs)) / 2
    return training.learning_rate * (LAST_SHARE_OF_RATE + (1 - LAST_SHARE_OF_RATE) * wave)


class History(keras.callbacks.Callback):
    """Keeps the learning curves on disk, where the progress bar and the report read them."""

    def __init__(self, path: Path, spans: Spans) -> None:
        super().__init__()
        self.path, self.spans = path, spans
        self.epochs: list[dict[str, float]] = []

    def on_epoch_begin(self, epoch: int, logs: dict[str, float]) -> None:
        self.began = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not np.isfinite(list(logs.values())).all():
            raise InputError(
                f"The loss is not a number after epoch {epoch + 1}. Lower training.learning_rate."
            )
        ended = time.monotonic()
        self.spans.append((self.began, ended))
        self.epochs.append({"epoch": epoch + 1, **logs, "seconds": ended - self.began})
        write_json(self.path, self.epochs)


class EarlyStoppingAfter(keras.callbacks.EarlyStopping):
    """Goes on to `least_epochs`, yet may keep an earlier one, unlike `start_from_epoch`."""

    def __init__(self, least_epochs: int, patience: int) -> None:
        super().__init__(restore_best_weights=True)
        self._least_epochs, self._patience = least_epochs, patience

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        """Keras would forget here what a checkpoint has restored."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.patience = self._patience if epoch + 1 >= self._least_epochs else self._least_epochs
        super().on_epoch_end(epoch, logs)
