"""Folds of a tiny ViT, trained in this process."""

import keras
import numpy as np
import pytest

from keras_ad import load_settings
from keras_ad.data.examples import Examples
from keras_ad.files import read_json
from keras_ad.models import load
from keras_ad.runs.folder import FoldFolder
from keras_ad.training.callbacks import cosine_rate
from keras_ad.training.fold import train_fold
from keras_ad.training.job import FoldJob

TINY = {
    "model": "vi-adim",
    "people.task": "ad-vs-cn",
    "slices.size": 16,
    "network": {
        "width": 8,
        "heads": 2,
        "mlp_width": 8,
        "patch": 8,
        "depth": 2,
        "weights": "random",
    },
    "first_stage.depth": 0,
    "training": {"epochs": 1, "batch_size": 8, "augment": False, "optimizer": "sgd"},
    "training.learning_rate": 0.5,
}


@pytest.fixture
def trained(tmp_path):
    np.save(
        tmp_path / "slices.npy", np.random.default_rng(0).random((16, 16, 16)).astype("float16")
    )
    slices = Examples(
        np.arange(16) % 2, {}, tmp_path / "slices.npy", np.arange(16), None, (16, 16, 1)
    )
    parts = [slices.take(np.arange(*ends)) for ends in [(8,), (8, 12), (12, 16)]]

    def train(name, **changes):
        changes = {key.replace("__", "."): value for key, value in changes.items()}
        settings = load_settings(changes=TINY).changed(changes)
        keras.config.set_dtype_policy("float32")
        job = FoldJob(1, FoldFolder(tmp_path / name), settings, *parts, threads=1)
        train_fold(job)
        return job, load(job.folder.model)

    return train


def all_weights(model):
    return np.concatenate([weights.ravel() for weights in model.get_weights()])


def test_a_batch_in_parts_makes_the_same_update(trained):
    start, whole, in_parts = (
        all_weights(trained(name, **changes)[1])
        for name, changes in {
            "start": {"training__learning_rate": 1e-12},
            "whole": {},
            "parts": {"training__micro_batch": 4},
        }.items()
    )
    assert abs(whole - start).max() > 1e-3
    np.testing.assert_allclose(in_parts, whole, atol=1e-6)


def test_frozen_blocks_are_computed_once_and_the_saved_model_agrees(trained, tmp_path):
    job, model = trained("frozen", network__trained_blocks=1)
    (cache,) = tmp_path.glob("*frozen*.npy")
    written = cache.stat().st_mtime_ns
    _, start = trained("start", network__trained_blocks=1, training__learning_rate=1e-12)
    assert cache.stat().st_mtime_ns == written
    np.testing.assert_allclose(
        model(job.test.inputs()), read_json(job.folder.probabilities), atol=1e-3
    )
    for layer, moves in {"block_1_mlp_expand": False, "block_2_mlp_expand": True}.items():
        change = all_weights(model.get_layer(layer)) - all_weights(start.get_layer(layer))
        assert (abs(change).max() > 1e-6) == moves


def test_the_second_stage_starts_from_the_first_stages_blocks(trained):
    stage = {"first_stage__depth": 3, "first_stage__learning_rate": 0.5}
    job, second = trained("both", training__learning_rate=1e-12, **stage)
    _, first = trained(
        "first", network__depth=3, training__momentum=0.9, training__weight_decay=5e-5
    )
    assert job.folder.epochs_done() == 2
    for layer in ("embedding", "block_2_attention", "logits"):
        ours, theirs = (all_weights(model.get_layer(layer)) for model in (second, first))
        np.testing.assert_allclose(ours, theirs, atol=1e-7)


def test_the_schedule_is_keras_cosine_down_to_a_hundredth():
    training = load_settings(changes={"model": "vi-adim"}).training
    stock = keras.optimizers.schedules.CosineDecay(1e-4, decay_steps=50, alpha=0.01)
    rates = [cosine_rate(training, epoch) for epoch in range(51)]
    assert rates == pytest.approx([float(stock(epoch)) for epoch in range(51)], rel=1e-4)
