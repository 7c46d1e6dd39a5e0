import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from keras_ad import InputError, explain, load_settings, train, tune
from keras_ad.data.crops import CropStore
from keras_ad.explanations.evidence import evidence, frozen_part
from keras_ad.files import read_json
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.layers import TissueMaps
from keras_ad.models import load
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.best import fold as best_fold
from keras_ad.training.best.blocks import by_person, find_views, map_blocks, mirror_of, view_of
from keras_ad.training.best.choosing import Block, Chooser
from keras_ad.training.best.linear import PENALTIES, logistic, ridge
from keras_ad.training.blueprint import Blueprint
from keras_ad.workflows.restoring import restored_plan

CHANGES = {
    "multi-roi": {"regions.shape": (8, 8, 8), "network.tubelet": (2, 2, 2)},
    "smmt": {"slices.size": 32},
    "vi-adim": {"slices": {"size": 32, "count": 2}, "people.task": "ad-vs-cn"}
    | {"network": {"width": 16, "heads": 2, "mlp_width": 16, "depth": 2, "weights": "stand/in"}},
}


def whole(values, fit=ridge):
    return Block("all", values, fit, np.arange(values.shape[1]), values.shape[1])


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"), people=16, space="mni", voxel_mm=6)


@pytest.fixture
def trained(quickly, monkeypatch):
    """An encoder is a tiny ViT with seeded random weights."""
    build = Blueprint.build

    def seeded(blueprint, policy, weights):
        keras.utils.set_random_seed(0)
        return build(blueprint, policy)

    quickly(train=lambda job: True)
    monkeypatch.setattr(Blueprint, "build", seeded)
    monkeypatch.setattr("keras_ad.training.weights.weights_file", str)
    best_fold._frozen.cache_clear()

    def run(manifest, out, model, **more):
        changes = {"model": model, "recipe": "best", "split.folds": 2, "split.repeats": 1}
        settings = load_settings(changes=changes | CHANGES[model] | more)
        assert not train(manifest, out, settings=settings).failures
        finished = FinishedRun.read(out)
        return finished, restored_plan(finished, None, CropStore(finished.folder.crops, 1))

    return run


@pytest.mark.parametrize("model", CHANGES)
def test_a_saved_fold_gives_the_runs_answers_and_its_evidence_adds_up(
    trained, cohort, tmp_path, model
):
    manifest = cohort
    if model == "smmt":
        manifest = cohort.with_name("gaps.csv")
        rows = pd.read_csv(cohort)
        rows.loc[:1, "image"], rows.loc[2:5, "mmse"] = None, None
        rows.to_csv(manifest, index=False)
    run, plan = trained(manifest, tmp_path / "run", model)
    probe, inputs = load(run.folds[1].model), plan.examples(1, "test").inputs()
    given = probe(inputs).numpy()
    np.testing.assert_allclose(given, read_json(run.folds[1].probabilities), atol=1e-4)

    found = evidence(probe, inputs | {"mri": frozen_part(probe)({"mri": inputs["mri"]}).numpy()})
    assert found["encoder"].any() == (model == "vi-adim")
    bias = sum(np.diff(layer.bias) for layer in probe.layers if layer.name.endswith("_probe"))
    log_odds = sum(each.reshape(len(given), -1).sum(1) for each in found.values()) + bias
    np.testing.assert_allclose(expit(log_odds), given[:, 1], atol=1e-4)

    table, figure = explain(run.folder.path).exhibits
    assert any(row["Input"].startswith("MRI") for row in table.rows)
    assert (run.folder.explanation / f"{figure.name}.png").stat().st_size
    assert "What the folds chose" in run.folder.report.read_text()
    with pytest.raises(InputError, match="explained exactly"):
        explain(run.folder.path, shuffles=2)


def test_it_finds_planted_atrophy_and_never_sees_a_test_person(trained, cohort, tmp_path):
    run, plan = trained(cohort, tmp_path / "run", "multi-roi", inputs="mri")
    assert run.metrics["model"]["auc"]["mean"] > 0.85

    copy = shutil.copytree(cohort.parent, tmp_path / "other") / cohort.name
    rows = pd.read_csv(copy)
    tested = rows["subject"].isin(plan.members(1, "test")["subject"])
    rows.loc[tested, "image"] = rows.loc[tested, "image"].to_numpy()[::-1]
    rows.to_csv(copy, index=False)
    other, _ = trained(copy, tmp_path / "again", "multi-roi", inputs="mri")
    first, second = (load(each.folds[1].model).get_weights() for each in (run, other))
    assert all(map(np.array_equal, first, second))
    assert not other.predictions.equals(run.predictions)


def test_three_classes_from_values_alone(trained, invented_people, tmp_path):
    rows = invented_people(60)
    rows.loc[1::3, "cdr"], rows["age"] = 0.5, 70
    rows.loc[1::3, "mmse"] -= 4
    rows.to_csv(tmp_path / "M.csv", index=False)
    more = {"people.task": "three-class", "training.epochs": 3}
    run, _ = trained(tmp_path / "M.csv", tmp_path / "run", "multi-roi", **more)
    theirs = run.metrics["baselines"]["logistic_regression"]["auc"]["mean"]
    assert run.metrics["model"]["auc"]["mean"] > theirs - 0.03 > 0.8
    assert "--recipe best has no use for training.epochs." in run.config.notes


def test_tissue_maps_do_not_depend_on_each_slices_brightness():
    crops = np.zeros((1, 1, 2, 4, 8), np.float32)
    crops[..., :2], crops[..., 2:4], crops[..., 4:6] = 1, 0.6, 0.2
    layer = TissueMaps((2, 4, 2))
    expected = [[1, 1], [1, 0], [0, 0], [0, 0]]
    np.testing.assert_allclose(np.squeeze(layer(crops)), expected, atol=1e-5)
    dimmer = crops * np.array([0.8, 0.9], np.float32)[:, None, None]
    np.testing.assert_allclose(np.squeeze(layer(dimmer)), expected, atol=1e-5)
    assert np.isnan(layer(crops * np.nan)).all() and np.isfinite(layer(crops * 0)).all()


def test_the_even_models_are_scikit_learns():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(40, 60)), np.arange(40) % 2
    values = (values - values.mean(0)) / values.std(0)
    theirs = Ridge(PENALTIES["light"] * 60).fit(values, labels).predict(values) - 0.5
    ours = values @ ridge(values, labels, np.ones(40))["even, light penalty"]
    np.testing.assert_allclose(ours[:, 1], theirs, atol=1e-8)

    values = values[:, :3] * [1, 1e5, 1e-3]
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(values, labels)
    ours = values @ logistic(values, labels, np.ones(40))["even"]
    expected = theirs.decision_function(values) - theirs[-1].intercept_
    np.testing.assert_allclose(ours[:, 1] - ours[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_kernel_for_filtered_maps_gives_the_same_scores_on_plain_features(seed):
    rng = np.random.default_rng(seed)
    typical = rng.normal(size=(3, 1 + seed, 4, 5))
    typical[2] = typical[0, ..., ::-1]
    mirrored, maps = mirror_of(typical), rng.normal(size=(1, *typical.shape))
    assert np.array_equal(mirrored(maps)[0, 1], maps[0, 1])
    assert np.allclose(mirrored(maps)[0, 0], (maps[0, 0] + maps[0, 2, ..., ::-1]) / 2)

    features = rng.normal(size=(6, 2 * typical.size))
    cells = rng.permutation(features.shape[1])[: typical.size].reshape(typical.shape)
    for block in map_blocks("brain", features, cells, mirrored):
        kernel = rng.normal(size=(typical.size, 2))
        np.testing.assert_allclose(features @ block.for_the_model(kernel), block.values @ kernel)


def test_a_persons_slices_are_pooled_by_view_and_a_missing_one_adds_nothing():
    looks = np.array([[0, 0], [10, 10], [2, 2], [14, 14], [np.nan] * 2])
    views = view_of(looks, np.sort(find_views(looks, 2, seed=0), axis=0))
    means, departures = by_person(looks[:, :1], views, np.array([0, 0, 1, 1, 2]), 2)
    assert means.ravel().tolist() == [1, 12]
    assert departures[..., 0].tolist() == [[-0.5, -1], [0.5, 1], [0, 0]]


def test_the_inner_folds_find_nothing_in_noise():
    rng, aucs = np.random.default_rng(0), []
    for seed in range(8):
        chooser = Chooser(np.arange(60) % 3 // 2, True, seed)
        aucs += [each.auc for each in chooser.blend([whole(rng.normal(size=(60, 500)))]).candidates]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


def test_calibration_recovers_true_probabilities_and_passes_over_noise():
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=(2, 1500, 1))
    true = expit(2 * signal[:, 0] - 1)
    chooser = Chooser((rng.random(1500) < true).astype(int), False, 0)
    blends = [chooser.blend([whole(each, logistic)]) for each in (signal, noise)]
    strengths, logits = chooser.calibrate(blends)
    for strength, blend, values in zip(strengths, blends, (signal, noise), strict=True):
        logits = logits + strength * (values @ blend.of("kernel") + blend.of("offset"))
    assert np.abs(softmax(logits, axis=1)[:, 1] - true).mean() < 0.025
    assert strengths[1] < strengths[0] / 10


def test_there_is_nothing_to_tune(cohort, tmp_path):
    with pytest.raises(InputError, match="inside each fold"):
        tune(cohort, tmp_path / "search", settings=load_settings(changes={"recipe": "best"}))
