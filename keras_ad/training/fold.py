"""Train one fold, save its model, and only then look at its test people."""

import random
import time

import keras
import numpy as np

from keras_ad.data.batches import batches
from keras_ad.data.examples import Examples
from keras_ad.errors import InputError
from keras_ad.files import atomic, write_json
from keras_ad.layers import CropCentring
from keras_ad.settings.training import Training
from keras_ad.training.compiled import Blueprint, copy_state, trainer_for
from keras_ad.training.job import FoldJob
from keras_ad.training.stopping import EarlyStoppingAfter


def train_fold(job: FoldJob) -> None:
    # A seed of its own makes a fold the same whichever worker takes it, and whenever.
    seed = int(np.random.default_rng([job.settings.seed, job.number]).integers(2**31))
    # Layers draw their seeds from here. `set_random_seed` would also discard the compiled steps.
    random.seed(seed)
    training, policy = job.settings.training, keras.config.dtype_policy().name
    blueprint = Blueprint.of(job.settings, job.train.shapes())
    # The saved model computes in float32, so that it gives these probabilities on any machine.
    model = blueprint.build("float32")
    _adapt(model, job.train)

    trainer = trainer_for(model, blueprint, training, policy)
    _fit(trainer, job, seed)
    if not len(job.test):
        return
    copy_state(trainer, model)
    with atomic(job.folder.model) as draft:
        model.save(draft)

    parts = job.test.in_parts(training.batch_size)
    probabilities = np.concatenate([keras.ops.convert_to_numpy(model(part)) for part in parts])
    write_json(job.folder.probabilities, probabilities.tolist())


def _adapt(model: keras.Model, train: Examples) -> None:
    for name, values in train.features.items():
        model.get_layer(f"{name}_scaling").adapt(values)
    for layer in model.layers:
        if isinstance(layer, CropCentring):
            layer.adapt(part["mri"][0] for part in train.in_parts(1))


def _fit(model: keras.Model, job: FoldJob, seed: int) -> None:
    training = job.settings.training
    weights = _class_weights(job.train.labels, training)
    model.fit(
        batches(job.train, training.batch_size, weights, shuffle_seed=seed),
        validation_data=batches(job.validation, training.batch_size, weights),
        epochs=training.epochs,
        callbacks=[_History(job), EarlyStoppingAfter(training.least_epochs, training.patience)],
        shuffle=False,
        verbose=0,
    )


def _class_weights(labels: np.ndarray, training: Training) -> np.ndarray:
    counts = np.bincount(labels)
    return counts.mean() / counts if training.class_weights else np.ones(len(counts))


class _History(keras.callbacks.Callback):
    """Keeps the learning curves on disk, where the progress bar and the report read them."""

    def __init__(self, job: FoldJob) -> None:
        super().__init__()
        self.path = job.folder.history
        self.epochs: list[dict[str, float]] = []

    def on_epoch_begin(self, epoch: int, logs: dict[str, float]) -> None:
        self.began = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not np.isfinite(list(logs.values())).all():
            raise InputError(
                f"The loss is not a number after epoch {epoch + 1}. Lower training.learning_rate."
            )
        self.epochs.append({"epoch": epoch + 1, **logs, "seconds": time.monotonic() - self.began})
        write_json(self.path, self.epochs)
