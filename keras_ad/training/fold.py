"""Train one fold, save its model, and only then look at its test people."""

import random
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from keras_ad.data.batches import batches
from keras_ad.data.examples import Examples
from keras_ad.files import atomic, write_json
from keras_ad.layers import CropCentring
from keras_ad.models.vi_adim import copy_weights
from keras_ad.settings.training import Training
from keras_ad.training.blueprint import Blueprint
from keras_ad.training.callbacks import callbacks
from keras_ad.training.compiled import Steps, Trainer, copy_state
from keras_ad.training.frozen import thawed_part, with_frozen_outputs
from keras_ad.training.job import FoldJob
from keras_ad.training.meter import Spans, metered
from keras_ad.training.unlearned import fill_unlearned_tokens


def train_fold(job: FoldJob) -> None:
    with metered(job) as stages:
        probabilities = _train_and_test(job, stages)
    if probabilities:
        write_json(job.folder.probabilities, probabilities)


def _train_and_test(job: FoldJob, stages: dict[Path, Spans]) -> list[list[float]]:
    # A seed of its own makes a fold the same whichever worker takes it, and whenever.
    seed = int(np.random.default_rng([job.settings.seed, job.number]).integers(2**31))
    policy = keras.config.dtype_policy().name
    earlier = None
    if first_stage := job.settings.of_first_stage():
        first = replace(job, settings=first_stage)
        earlier = new_model(first, seed, earlier=None)
        _fit(earlier, first, seed, policy, job.folder.first_stage, stages)
    model = new_model(job, seed, earlier)
    del earlier
    trained, job = _fit(model, job, seed, policy, job.folder.history, stages)
    if not len(job.test):
        return []

    fill_unlearned_tokens(model, job.train.features, job.settings.kind.is_multimodal_2d)
    with atomic(job.folder.model) as draft:
        model.save(draft)
    write_json(job.folder.record, {"fills_unlearned_tokens": True})
    size = job.settings.training.examples_at_once
    if job.settings.split.holdout:
        write_json(job.folder.validation_probabilities, predict(trained, job.validation, size))
    return predict(trained, job.test, size)


def new_model(job: FoldJob, seed: int, earlier: keras.Model | None) -> keras.Model:
    """In float32, so that the saved model gives the same probabilities on any machine."""
    # Layers draw their seeds from here. `set_random_seed` would also discard the compiled steps.
    random.seed(seed)
    blueprint = Blueprint.of(job.settings, job.train)
    model = blueprint.build("float32", None if earlier else job.settings.weights)
    if earlier:
        copy_weights(earlier, model)
    for name, values in job.train.features.items():
        model.get_layer(f"{name}_scaling").adapt(values)
    for layer in model.layers:
        if isinstance(layer, CropCentring):
            layer.adapt(part["mri"][0] for part in job.train.in_parts(1))
    return model


def _fit(
    model: keras.Model,
    job: FoldJob,
    seed: int,
    policy: str,
    history: Path,
    stages: dict[Path, Spans],
) -> tuple[keras.Model, FoldJob]:
    """Returns the part of the model that was trained, and the job with that part's examples."""
    training, blueprint = job.settings.training, Blueprint.of(job.settings, job.train)
    if job.settings.caches_frozen_blocks:
        job, model = with_frozen_outputs(job, model), thawed_part(model)
    steps = Steps.of(training, len(job.train))
    twin = Trainer(blueprint, training, policy, steps, job.settings.caches_frozen_blocks).twin_of(
        model
    )
    weights = _class_weights(job.train.labels, training)
    twin.fit(
        batches(
            job.train, steps.size, weights, seed, fill_to=steps.fill_to, augment=training.augment
        ),
        validation_data=batches(job.validation, steps.size, weights),
        epochs=training.epochs,
        callbacks=callbacks(training, history, stages[history]),
        shuffle=False,
        verbose=0,
    )
    copy_state(twin, model)
    return model, job


def _class_weights(labels: np.ndarray, training: Training) -> np.ndarray:
    counts = np.bincount(labels)
    return counts.mean() / counts if training.class_weights else np.ones(len(counts))


def predict(model: keras.Model, examples: Examples, size: int) -> list[list[float]]:
    parts = [keras.ops.convert_to_numpy(model(part)) for part in examples.in_parts(size)]
    return np.concatenate(parts).tolist()
