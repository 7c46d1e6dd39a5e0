import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import f1_score, precision_score, recall_score

from keras_ad import InputError, load_settings, train
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.data.crops import CropStore
from keras_ad.data.plan import prepare_run
from keras_ad.imaging.synthetic import write_cohort

TINY = {
    "model": "vi-adim",
    "slices.size": 16,
    "network": {
        "width": 32,
        "heads": 2,
        "mlp_width": 64,
        "patch": 8,
        "depth": 1,
        "weights": "random",
    },
    "first_stage.depth": 0,
    "split.folds": 3,
}


def tiny(**changes):
    return load_settings(changes=TINY).changed(
        {k.replace("__", "."): v for k, v in changes.items()}
    )


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Six alike pictures of each of 30 people. Nothing in them tells the class."""
    folder, rng, rows = tmp_path_factory.mktemp("slices"), np.random.default_rng(0), []
    for person in range(30):
        head = rng.integers(20, 230, (16, 16))
        for number in range(6):
            name = f"p{person}_{number}"
            pixels = head + rng.integers(0, 9, head.shape)
            Image.fromarray(pixels.astype("uint8")).save(folder / f"{name}.png")
            rows.append((f"p{person}", name, f"p{person}", f"{name}.png", person % 3 / 2))
    table = pd.DataFrame(rows, columns=["subject", "scan", "slice_of", "image", "cdr"])
    table.assign(space="aligned").to_csv(folder / "m.csv", index=False)
    return folder / "m.csv"


def test_split_by_slice_a_network_scores_by_recognising_people(manifest, quickly, tmp_path):
    quickly(train=lambda job: True)
    training = {"epochs": 25, "learning_rate": 3e-3, "batch_size": 32, "augment": False}
    by_person, by_slice = (
        train(manifest, tmp_path / by, settings=tiny(training=training, split__by=by), jobs=1)
        for by in ("subject", "slice")
    )
    assert by_slice.metrics["slices"]["accuracy"]["mean"] > 0.9
    assert by_person.metrics["slices"]["accuracy"]["mean"] < 0.6
    assert ["scores leak" in run.report.read_text() for run in (by_person, by_slice)] == [
        False,
        True,
    ]
    assert "starts from random weights" in by_person.report.read_text()


@pytest.mark.parametrize("by", ["subject", "slice"])
def test_people_and_slices_each_have_their_predictions_and_scores(manifest, guessing, tmp_path, by):
    with guessing():
        metrics = train(manifest, tmp_path, settings=tiny(split__by=by)).metrics
    splits, people, slices = (
        pd.read_csv(tmp_path / f"{name}.csv")
        for name in ("splits", "predictions", "slice_predictions")
    )
    assert ("slice" in splits) == (splits.groupby(["subject", "fold"])["role"].nunique().max() > 1)
    assert slices.merge(splits)["role"].tolist() == ["test"] * 180
    np.testing.assert_allclose(people["p_AD"], slices.groupby("subject")["p_AD"].mean())

    fold = slices.query("fold == 2")
    given = fold[["p_CN", "p_MCI", "p_AD"]].idxmax(axis=1).str[2:]
    for name, score in {
        "precision": precision_score,
        "balanced_accuracy": recall_score,
        "f1": f1_score,
    }.items():
        expected = score(fold["label"], given, average="macro")
        assert metrics["slices"][name]["folds"][1] == pytest.approx(expected)


def test_the_hold_out_is_8_1_1(manifest, tmp_path):
    plan = prepare_run(read_manifest(manifest), tiny(split__holdout=True), CropStore(tmp_path, 1))
    assert plan.splits["role"].value_counts().to_dict() == {"train": 24, "validation": 3, "test": 3}


def test_volumes_are_sliced_from_their_affine_images(tmp_path):
    rows = read_manifest(write_cohort(tmp_path, people=8, space="mni", voxel_mm=8))
    settings, store = tiny(people__task="ad-vs-cn", split__folds=2), CropStore(tmp_path, 1)
    plain = prepare_run(rows, settings, store)
    absent = rows.assign(image_affine=rows["image"], image=rows["subject"] + ".nii")
    affine = prepare_run(absent, settings, store)
    first, second = (plan.examples(1, "test").inputs()["mri"] for plan in (plain, affine))
    assert first.shape == (4 * 26, 16, 16, 1)
    np.testing.assert_array_equal(first, second)


def test_without_its_weights_nothing_is_trained(manifest, tmp_path):
    settings = tiny(network__weights=str(tmp_path / "absent"))
    with pytest.raises(InputError, match=r"(?s)no pretrained weights at.*network\.weights=FOLDER"):
        train(manifest, tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()
