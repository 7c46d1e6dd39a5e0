import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import keras_ad.models
from keras_ad import InputError, train
from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.imaging.synthetic import write_cohort


def table(path):
    return pd.read_csv(path, dtype={"subject": str})


@pytest.fixture(scope="module")
def settings(tiny):
    return tiny(training__epochs=25, training__patience=4, training__least_epochs=1, split__folds=3)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, invented_people):
    rows = invented_people(47).assign(cohort="<b>clinic</b>")
    rows.loc[45:, "cdr"] = [0.5, np.nan]
    rows.loc[7, "mmse"] = np.nan
    path = tmp_path_factory.mktemp("cohort") / "manifest.csv"
    rows.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(manifest, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert train(manifest, folder, settings=settings, jobs=2).failures == []
    return folder


def test_everyone_is_predicted_by_the_fold_that_tested_them_or_is_listed(run, manifest):
    predictions, splits = table(run / "predictions.csv"), table(run / "splits.csv")
    assert list(predictions) == ["subject", "repeat", "fold", "label", "p_CN", "p_AD"]
    assert list(splits) == ["subject", "repeat", "fold", "role"]
    assert predictions.merge(splits)["role"].tolist() == ["test"] * 45
    excluded = table(run / "excluded.csv")
    assert [*predictions["subject"], *excluded["subject"]] == table(manifest)["subject"].tolist()


def test_the_network_learns_and_its_scores_follow_from_the_predictions(run):
    predictions = table(run / "predictions.csv")
    aucs = [roc_auc_score(f["label"] == "AD", f["p_AD"]) for _, f in predictions.groupby("fold")]
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["model"]["auc"]["folds"] == pytest.approx(aucs)
    assert np.mean(aucs) > 0.9
    assert list(metrics["baselines"]) == ["chance", "age_and_sex", "mmse", "logistic_regression"]
    assert metrics["baselines"]["chance"]["auc"]["mean"] == 0.5


def test_a_saved_model_gives_its_predictions_from_natural_units(run, manifest):
    people = table(run / "predictions.csv").query("fold == 2").merge(table(manifest))
    clinical = people.assign(sex=people["sex"] == "M")[["age", "sex", "mmse"]].to_numpy("float32")
    model = keras.saving.load_model(run / "fold-2" / "model.keras", safe_mode=True)
    np.testing.assert_allclose(model({"clinical": clinical}), people[["p_CN", "p_AD"]], atol=1e-5)


def test_nothing_about_a_test_person_reaches_their_folds_model(run, manifest, settings, tmp_path):
    rows, splits = table(manifest), table(run / "splits.csv")
    tested = rows["subject"].isin(splits.query("fold == 1 and role == 'test'")["subject"])
    rows.loc[tested, ["age", "mmse"]] = 119, 0
    rows.to_csv(tmp_path / "changed.csv", index=False)
    train(tmp_path / "changed.csv", tmp_path / "run", settings=settings)

    def same_weights(fold):
        models = [
            keras.saving.load_model(f / fold / "model.keras") for f in (run, tmp_path / "run")
        ]
        return all(map(np.array_equal, *(model.get_weights() for model in models)))

    assert same_weights("fold-1")
    assert not same_weights("fold-2")


def test_run_again_it_trains_only_the_missing_fold_and_to_the_same_end(
    run, manifest, settings, tmp_path
):
    again = shutil.copytree(run, tmp_path / "again")
    shutil.rmtree(again / "fold-3")
    finished = (again / "fold-1" / "model.keras").stat().st_mtime_ns
    train(manifest, again, settings=settings, jobs=1)
    assert (again / "fold-1" / "model.keras").stat().st_mtime_ns == finished
    assert (again / "predictions.csv").read_text() == (run / "predictions.csv").read_text()


def test_other_settings_or_data_do_not_overwrite_a_run(run, manifest, settings, tmp_path):
    before = {file: file.read_bytes() for file in run.glob("*.*")}
    with pytest.raises(InputError, match="seed was 0, not 1"):
        train(manifest, run, settings=settings.model_copy(update={"seed": 1}))
    table(manifest).assign(age=70).to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match="their values or their images were different"):
        train(tmp_path / "other.csv", run, settings=settings)
    assert {file: file.read_bytes() for file in run.glob("*.*")} == before


def test_the_report_is_one_file_that_keeps_text_as_text(run):
    page = (run / "report.html").read_text()
    assert page.count("<img") == page.count('src="data:image/png') == 2
    assert "&lt;b&gt;clinic" in page
    assert "://" not in page
    for words in ("MMSE alone", "Balanced accuracy", "CDR 0.5 is in neither", "Research use only"):
        assert words in page


def test_three_classes_in_repeats_with_a_leaking_input(invented_people, tiny, tmp_path):
    rows = invented_people(24).assign(cdr=[0, 0.5, 1] * 8)
    rows.to_csv(tmp_path / "m.csv", index=False)
    settings = tiny(people__task="three-class", split__repeats=2, features__clinical=["cdr"])
    trained = train(tmp_path / "m.csv", tmp_path / "run", settings=settings)
    predictions = table(tmp_path / "run" / "predictions.csv")
    assert predictions.groupby("repeat")["subject"].nunique().tolist() == [24, 24]
    np.testing.assert_allclose(predictions[["p_CN", "p_MCI", "p_AD"]].sum(axis=1), 1, atol=1e-5)
    assert "cdr gives the label away" in trained.report.read_text()


def test_a_loss_that_is_not_a_number_is_no_result(manifest, tiny, tmp_path):
    trained = train(manifest, tmp_path, settings=tiny(training__learning_rate=1e30))
    assert trained.metrics is None
    assert all("Lower training.learning_rate" in failure for failure in trained.failures)
    assert len(trained.failures) == 2
    assert not (tmp_path / "metrics.json").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"split__folds": 20}, "Class AD has 15 people, fewer than the 20 folds"),
        ({"inputs": "mri,clinical"}, "the manifest has no images"),
        ({"inputs": "clinical,volumes"}, "no usable values for volumes"),
    ],
)
def test_bad_input_leaves_nothing_behind(manifest, tiny, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(manifest, tmp_path / "run", settings=tiny(**changes))
    assert list(tmp_path.iterdir()) == []


def test_mri_alone_finds_planted_atrophy_and_a_broken_scan_costs_only_itself(tiny, tmp_path):
    manifest = write_cohort(tmp_path, people=31, space="mni", voxel_mm=4)
    rows = read_manifest(manifest)
    (tmp_path / "cut.nii.gz").write_bytes(next(tmp_path.glob("*/*.nii.gz")).read_bytes()[:999])
    rows.loc[0, "image"] = str(tmp_path / "cut.nii.gz")
    write_manifest(rows, manifest)

    settings = tiny(inputs="mri", training__epochs=15)
    trained = train(manifest, tmp_path / "run", settings=settings)
    assert trained.metrics["model"]["auc"]["mean"] > 0.9
    assert ["cut.nii.gz" in failure for failure in trained.failures] == [True]
    assert table(tmp_path / "run" / "excluded.csv")["subject"].tolist() == ["SYN_0001"]
    assert "Synthetic data" in trained.report.read_text()


@pytest.mark.parametrize("name", ["predictions.csv", "fold-1"])
def test_files_of_unknown_origin_are_neither_used_nor_overwritten(manifest, tiny, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"has {name} but no config.json"):
        train(manifest, tmp_path, settings=tiny())


def test_scores_are_kept_when_the_models_were_deleted(run, manifest, tiny, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns("fold-*"))
    with pytest.raises(InputError, match="holds another run"):
        train(manifest, copy, settings=tiny())


def test_report_writes_the_same_page_from_the_folder_alone(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns("report.html"))
    assert keras_ad.report(copy).page.read_text() == (run / "report.html").read_text()


def test_any_column_can_be_the_label_and_is_then_no_input(manifest, tiny, tmp_path):
    trained = train(manifest, tmp_path, settings=tiny(people__label_from="sex"))
    assert list(table(tmp_path / "predictions.csv"))[-2:] == ["p_F", "p_M"]
    assert json.loads((tmp_path / "config.json").read_text())["features"] == {
        "clinical": ["age", "mmse"]
    }
    assert trained.metrics["baselines"]["age_and_sex"]["columns"] == ["age"]
