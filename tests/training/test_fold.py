"""Folds of a tiny ViT, trained in this process."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from keras_ad import InputError, load_settings
from keras_ad.data.examples import Examples
from keras_ad.files import read_json
from keras_ad.models import load
from keras_ad.runs.energy import read_energy
from keras_ad.runs.folder import FoldFolder
from keras_ad.training.callbacks import cosine_rate
from keras_ad.training.checkpoint import Checkpoint
from keras_ad.training.fold import predict, train_fold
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
OPTIMIZER = {"learning_rate": 0.05, "momentum": 0.9, "weight_decay": 0}
RESUMED = {
    "optimizer": "sgd",
    "epochs": 12,
    "least_epochs": 1,
    "patience": 2,
    "batch_size": 4,
    "augment": True,
} | OPTIMIZER


@pytest.fixture
def trained(tmp_path):
    np.save(
        tmp_path / "slices.npy", np.random.default_rng(0).random((16, 16, 16)).astype("float16")
    )
    slices = Examples(
        np.arange(16) % 2, {}, tmp_path / "slices.npy", np.arange(16), None, (16, 16, 1)
    )
    parts = [slices.take(np.arange(*ends)) for ends in [(8,), (8, 12), (12, 16)]]

    def train(name, labels=parts[0].labels, **changes):
        changes = {key.replace("__", "."): value for key, value in changes.items()}
        settings = load_settings(changes=TINY).changed(changes)
        keras.config.set_dtype_policy("float32")
        job = FoldJob(1, FoldFolder(tmp_path / name), settings, *parts, threads=1)
        job = replace(job, train=replace(job.train, labels=labels))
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


class Killed(BaseException):
    pass


@pytest.fixture
def epochs_run(monkeypatch):
    """Lists the epochs that reach their end. Those at the places in `kills` are never saved."""
    save, ended, kills = Checkpoint.on_epoch_end, [], set()

    def saved_or_killed(checkpoint, epoch, logs):
        ended.append((checkpoint.path.stem, epoch + 1))
        if len(ended) in kills:
            raise Killed
        save(checkpoint, epoch, logs)

    monkeypatch.setattr(Checkpoint, "on_epoch_end", saved_or_killed)
    return ended, kills


def curves(folder):
    stages = (read_json(folder.first_stage), read_json(folder.history))
    return [[epoch | {"seconds": None} for epoch in stage] for stage in stages]


def test_a_killed_fold_loses_one_epoch_and_ends_as_an_unbroken_one(trained, epochs_run):
    ended, kills = epochs_run
    # Both stages have the same network and optimizer, so that one trace serves them.
    changes = {"training": RESUMED, "first_stage": {"depth": 2, **OPTIMIZER}}
    whole, model = trained("whole", **changes)
    unbroken = ended[:]
    assert whole.folder.kept_epoch()["epoch"] == len(whole.folder.epochs()) - RESUMED["patience"]

    # In the first stage, and while the second waits for an improvement that does not come.
    ended.clear()
    kills.update([2, len(unbroken) + 1])
    for _ in kills:
        with pytest.raises(Killed):
            trained("broken", **changes)
    broken, same_model = trained("broken", **changes)

    assert ended == [*unbroken[:2], *unbroken[1:], unbroken[-1]]
    assert read_json(broken.folder.probabilities) == read_json(whole.folder.probabilities)
    np.testing.assert_array_equal(all_weights(same_model), all_weights(model))
    assert curves(broken.folder) == curves(whole.folder)
    energy = read_energy(broken.folder)
    assert [len(energy.first_stage), len(energy.epochs)] == [*map(len, curves(whole.folder))]
    assert not list(broken.folder.path.glob("*.checkpoint"))


def test_a_checkpoint_of_other_work_or_a_damaged_one_is_not_used(trained, epochs_run, tmp_path):
    ended, kills = epochs_run
    file = tmp_path / "fold" / "history.checkpoint"

    def first_epoch(**changes):
        before = len(ended)
        kills.add(before + 2)
        with pytest.raises(Killed):
            trained("fold", training=RESUMED, **changes)
        return ended[before][1]

    assert [first_epoch(), first_epoch()] == [1, 2]
    saved = file.read_bytes()
    middle = len(saved) // 2
    for content, changes in [
        (saved, {"slices__count": 2}),
        (saved, {"labels": np.arange(1, 9) % 2}),
        (saved[:middle] + bytes([saved[middle] ^ 1]) + saved[middle + 1 :], {}),
    ]:
        file.write_bytes(content)
        assert first_epoch(**changes) == 1


def test_probabilities_that_are_not_numbers_are_an_error():
    examples = Examples(np.zeros(2), {"x": np.array([[1, 0], [np.inf, 0]])}, None, np.arange(2))
    with pytest.raises(InputError, match="1 of 2 examples are not numbers"):
        predict(lambda part: keras.ops.softmax(part["x"]), examples, size=2)


def test_the_schedule_is_keras_cosine_down_to_a_hundredth():
    training = load_settings(changes={"model": "vi-adim"}).training
    stock = keras.optimizers.schedules.CosineDecay(1e-4, decay_steps=50, alpha=0.01)
    rates = [cosine_rate(training, epoch) for epoch in range(51)]
    assert rates == pytest.approx([float(stock(epoch)) for epoch in range(51)], rel=1e-4)
