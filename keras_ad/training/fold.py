"""Train one fold, and only then look at its test people."""

import random
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
from filelock import FileLock

from keras_ad.data.batches import batches
from keras_ad.data.examples import Examples
from keras_ad.errors import InputError
from keras_ad.files import atomic, write_json
from keras_ad.layers import CropCentring
from keras_ad.models.vi_adim import copy_weights
from keras_ad.settings.training import Training
from keras_ad.training.best.fold import fit_probe
from keras_ad.training.blueprint import Blueprint
from keras_ad.training.callbacks import EarlyStoppingAfter, History, schedule
from keras_ad.training.checkpoint import Checkpoint, stage_key
from keras_ad.training.compiled import Steps, Trainer, copy_state
from keras_ad.training.frozen import thawed_part, with_frozen_outputs
from keras_ad.training.job import FoldJob
from keras_ad.training.meter import Stages, metered
from keras_ad.training.unlearned import fill_unlearned_tokens


def train_fold(job: FoldJob) -> None:
    """Goes on from a checkpoint of the same work. A search removes its trials' own."""
    job.folder.path.mkdir(parents=True, exist_ok=True)
    # A cluster may start a fold again while a worker that it has given up on still has it.
    with FileLock(job.folder.lock):
        if not job.folder.is_done:
            with metered(job) as stages:
                probabilities = _train_and_test(job, stages)
            if not probabilities:
                return
            write_json(job.folder.probabilities, probabilities)
        job.folder.remove_checkpoints()


def _train_and_test(job: FoldJob, stages: Stages) -> list[list[float]]:
    # A seed of its own makes a fold the same whichever worker takes it, and whenever.
    seed = int(np.random.default_rng([job.settings.seed, job.number]).integers(2**31))
    is_best = job.settings.recipe == "best"
    model, trained, job = fit_probe(job, seed) if is_best else _fit_network(job, seed, stages)
    if not len(job.test):
        return []
    size = job.settings.training.examples_at_once
    probabilities = predict(trained, job.test, size)
    if job.settings.split.holdout:
        write_json(job.folder.validation_probabilities, predict(trained, job.validation, size))
    with atomic(job.folder.model) as draft:
        model.save(draft)
    write_json(job.folder.record, {"fills_unlearned_tokens": True})
    return probabilities


def _fit_network(
    job: FoldJob, seed: int, stages: Stages
) -> tuple[keras.Model, keras.Model, FoldJob]:
    """The model; its part that was trained; and the job with that part's examples."""
    policy, earlier = keras.config.dtype_policy().name, None
    if first_stage := job.settings.of_first_stage():
        first = replace(job, settings=first_stage)
        earlier = new_model(first, seed, earlier=None)
        _fit(earlier, first, seed, policy, job.folder.first_stage, stages)
    model = new_model(job, seed, earlier)
    del earlier
    trained, job = _fit(model, job, seed, policy, job.folder.history, stages)
    if len(job.test):
        fill_unlearned_tokens(model, job.train.features, job.settings.kind.is_multimodal_2d)
    return model, trained, job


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
    stages: Stages,
) -> tuple[keras.Model, FoldJob]:
    """Returns the part of the model that was trained, and the job with that part's examples."""
    training, blueprint = job.settings.training, Blueprint.of(job.settings, job.train)
    if job.settings.caches_frozen_blocks:
        job, model = with_frozen_outputs(job, model), thawed_part(model)
    steps = Steps.of(training, len(job.train))
    twin = Trainer(blueprint, training, policy, steps, job.settings.caches_frozen_blocks).twin_of(
        model
    )
    curves = History(history, stages[history])
    stopping = EarlyStoppingAfter(training.least_epochs, training.patience)
    key = stage_key(job, policy, model)
    checkpoint = Checkpoint(job.folder.checkpoint(history), key, curves, stopping, stages)
    if left := checkpoint.restore(twin, training.epochs):
        weights = _class_weights(job.train.labels, training)
        feed = batches(
            job.train,
            steps.size,
            weights,
            seed,
            epochs=left,
            fill_to=steps.fill_to,
            augment=training.augment,
        )
        twin.fit(
            feed,
            validation_data=batches(job.validation, steps.size, weights),
            initial_epoch=left.start,
            epochs=left.stop,
            steps_per_epoch=len(feed) // len(left),
            callbacks=[curves, stopping, *schedule(training), checkpoint],
            shuffle=False,
            verbose=0,
        )
    else:
        twin.set_weights(stopping.best_weights)
    copy_state(twin, model)
    return model, job


def _class_weights(labels: np.ndarray, training: Training) -> np.ndarray:
    counts = np.bincount(labels)
    return counts.mean() / counts if training.class_weights else np.ones(len(counts))


def predict(model: keras.Model, examples: Examples, size: int) -> list[list[float]]:
    parts = [keras.ops.convert_to_numpy(model(part)) for part in examples.in_parts(size)]
    return require_numbers(np.concatenate(parts)).tolist()


def require_numbers(probabilities: np.ndarray) -> np.ndarray:
    if lacking := np.count_nonzero(~np.isfinite(probabilities).all(1)):
        raise InputError(
            f"The probabilities of {lacking} of {len(probabilities)} examples are not numbers. "
            "Look for extreme values in the manifest, or lower training.learning_rate."
        )
    return probabilities
