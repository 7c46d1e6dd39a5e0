import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, explain, load_settings, train
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.data.crops import CropStore
from keras_ad.data.plan import plan_run, prepare_run
from keras_ad.imaging.synthetic import write_cohort

TINY = {
    "model": "smmt",
    "slices.size": 32,
    "network": {"width": 16, "heads": 2, "mlp_width": 16, "cnn_widths": [4, 4, 4, 8]},
    "split": {"folds": 2, "repeats": 1},
}


def tiny(**changes):
    return load_settings(changes=TINY).changed(
        {k.replace("__", "."): v for k, v in changes.items()}
    )


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """The MMSE tells the class. Four people have no image, and one has nothing else either."""
    path = write_cohort(tmp_path_factory.mktemp("cohort"), people=24, space="mni", voxel_mm=8)
    rows = pd.read_csv(path).assign(apoe=["3/3", "4/4", "2/4", None] * 6)
    rows["mmse"] = np.where(rows["cdr"] > 0, 18, 29)
    rows.loc[:3, ["image", "space"]] = None
    rows.loc[3, ["age", "sex", "mmse"]] = None
    rows.loc[4:5, ["age", "sex", "apoe"]] = None
    rows.to_csv(path, index=False)
    return path


def plan_of(manifest, **changes):
    return prepare_run(read_manifest(manifest), tiny(**changes), CropStore(manifest.parent, 1))


def test_each_slice_comes_with_its_persons_values_and_a_missing_image_is_nan(manifest):
    plan, people = plan_of(manifest), pd.read_csv(manifest).set_index("subject")
    assert list(plan.features["clinical"]) == ["mmse", "age", "sex", "apoe"]
    assert plan.selection.excluded["subject"].tolist() == [people.index[3]]
    assert len(plan.items) == 20 * 4 + 3
    assert any("1 of 11 AD, 2 of 12 CN" in note for note in plan.notes)
    for fold in plan.folds:
        theirs = people.loc[plan.members(fold, "test")["subject"]]
        examples = plan.examples(fold, "test")
        inputs = examples.inputs()
        assert examples.categories == (0, 0, 2, 6)
        np.testing.assert_allclose(inputs["clinical"][:, 1], theirs["age"], rtol=1e-6)
        genotypes = theirs["apoe"].map({"3/3": 2, "2/4": 3, "4/4": 5})
        np.testing.assert_array_equal(inputs["clinical"][:, 3], genotypes)
        np.testing.assert_array_equal(
            np.isnan(inputs["mri"]).mean((1, 2, 3)), theirs["image"].isna()
        )


def test_people_without_an_image_can_be_left_out(manifest):
    assert len(plan_of(manifest, people__with_image=True).items) == 20 * 4


def test_a_later_visit_without_an_image_does_not_displace_one_with(manifest):
    first = read_manifest(manifest).dropna(subset="image").assign(day=0)
    later = first.assign(day=400, scan=first["scan"] + "b", image=None)
    plan = plan_run(pd.concat([first, later], ignore_index=True), tiny(people__visits="latest"))
    assert plan.selection.rows["scan"].tolist() == first["scan"].tolist()


def test_removing_a_modality_leaves_the_others(manifest):
    examples = plan_of(manifest, people__with_image=True).examples(1, "test")
    gone = {
        name: [*np.isnan(each.inputs()["clinical"]).all(0), np.isnan(each.inputs()["mri"]).all()]
        for name, each in examples.without_each_modality().items()
    }
    assert gone == {
        "categorical": [False, False, True, True, False],
        "numerical": [True, True, False, False, False],
        "image": [False, False, False, False, True],
    }


def test_cdr_is_an_input_only_when_asked_for_and_then_leaks(manifest, guessing, tmp_path):
    with guessing():
        usual = train(manifest, tmp_path / "usual", settings=tiny())
        asked = train(manifest, tmp_path / "asked", settings=tiny(features__clinical=["cdr"]))
    assert (usual.metrics["leaks"], len(asked.metrics["leaks"])) == ([], 1)


def test_without_mri_an_example_is_a_scan(manifest, guessing, tmp_path):
    with guessing() as jobs:
        trained = train(manifest, tmp_path, settings=tiny(inputs="clinical"))
    assert sum(len(job.test) for job in jobs) == sum(trained.metrics["people"].values()) == 24
    with pytest.raises(InputError, match="has no MRI"):
        explain(tmp_path)
    with pytest.raises(InputError, match="--split slice needs mri"):
        plan_of(manifest, inputs="clinical", split__by="slice")


def test_it_learns_despite_what_is_missing_and_can_be_explained(manifest, quickly, tmp_path):
    quickly(train=lambda job: True)
    trained = train(manifest, tmp_path, settings=tiny(training__epochs=12), jobs=1)
    assert trained.metrics["model"]["auc"]["mean"] > 0.9
    with pytest.raises(InputError, match="has no image"):
        explain(tmp_path, subjects=[pd.read_csv(manifest)["subject"][0]])
    explain(tmp_path, people=1, slices=1, evaluations=12, jobs=1)
    maps = np.load(tmp_path / "explanation" / "maps.npz")
    slices = pd.read_csv(tmp_path / "slice_predictions.csv").set_index("slice").loc[maps["slice"]]
    odds = np.log(slices["p_AD"] / slices["p_CN"])
    np.testing.assert_allclose(maps["logits"][:, 1] - maps["logits"][:, 0], odds, atol=1e-3)
