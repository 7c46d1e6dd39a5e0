import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, predict
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.data.crops import CropStore
from keras_ad.data.features import features_named
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.runs.finished import FinishedRun
from keras_ad.serving.anonymous import anonymous
from keras_ad.serving.cases import prepare_cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predicting import answers
from keras_ad.serving.validation import validate
from keras_ad.serving.values import scan_row
from keras_ad.settings.people import People
from keras_ad.settings.training import Features
from keras_ad.workflows.restoring import restored_plan

BY_FOLD = {
    "regions__names": ("fornix_left", "hippocampus_left", "hippocampus_right", "frontal_left"),
    "regions__by_fold": (("hippocampus_right", "fornix_left"), ("hippocampus_left", "fornix_left")),
}


def checked(manifest):
    return read_manifest(manifest).assign(qc="pass")


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("multi-roi", BY_FOLD),
        ("vi-adim", {}),
        ("smmt", {"inputs": "mri,clinical,volumes"}),
    ],
)
def test_a_new_scan_gets_the_inputs_that_training_gave(
    untrained_run, cohort, tmp_path, model, changes
):
    run = untrained_run(model, **changes)
    plan = restored_plan(FinishedRun.read(run), None, CropStore(run / "crops", 1))
    for fold in plan.folds:
        rows = checked(cohort)
        rows = rows[rows["subject"].isin(plan.members(fold, "test")["subject"])]
        cases = prepare_cases(rows, StoredModel.open(run, fold).description, tmp_path)
        ours, theirs = cases.examples(fold).inputs(), plan.examples(fold, "test").inputs()
        assert ours.keys() == theirs.keys()
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name])
        assert not cases.rows["is_seen"].any()


def test_an_answer_that_is_not_a_number_for_one_slice_is_a_failure(untrained_run, cohort, tmp_path):
    model = StoredModel.open(untrained_run("vi-adim"))
    cases = prepare_cases(checked(cohort)[:2], model.description, tmp_path)
    given = np.full((2, len(cases.items), 2), 0.5)
    given[1, 0] = np.nan
    table = answers(cases, SimpleNamespace(probabilities=lambda _: given))
    assert table["p_AD"].isna().tolist() == table["reason"].notna().tolist() == [True, False]
    assert "not a number" in table["reason"][0]


def test_new_people_are_scored_and_those_trained_on_are_named(
    untrained_run, cohort, here, tmp_path
):
    from keras_ad.models import load

    run, known = untrained_run("smmt"), checked(cohort)
    new = checked(write_cohort(tmp_path, people=7, seed=1, space="mni", voxel_mm=8))
    new = new.assign(subject=[f"=new{number}" for number in range(7)], scan=None)
    new.loc[0, "subject"] = known["subject"][0].upper()
    new.loc[1, "image"] = known["image"][1]
    new.loc[2, "image"] = str(tmp_path / "absent.nii")
    new.loc[3, ["image", "age"]] = None, 20
    new.to_csv(tmp_path / "new.csv", index=False)
    here()
    predicted = predict(run, tmp_path / "new.csv", tmp_path / "P.csv")

    table = pd.read_csv(tmp_path / "P.csv")
    assert table["p_AD"].isna().tolist() == [False, False, True, False, False, False, False]
    assert "absent.nii is missing" in table["reason"][2]
    assert "only its values count" in table["notes"][3]
    assert "age of 20 is far outside" in table["notes"][3]
    assert not table["subject"].str.startswith("=").any()
    cases = prepare_cases(new[4:5].assign(scan="s"), StoredModel.open(run).description, tmp_path)
    folds = [load(run / f"fold-{k}" / "model.keras")(cases.examples(k).inputs()) for k in (1, 2)]
    assert table["p_AD"][4] == pytest.approx(np.mean(folds, (0, 1))[1], abs=1e-5)

    assert sorted(predicted.validation.trained_on) == sorted(new["subject"][:2])
    assert predicted.validation.scores.rows[0]["People"] == "4"
    assert new["subject"][0] in predicted.validation.page.read_text()
    assert len(predicted.failures) == 1


def test_volumes_of_another_method_are_not_fed_in(untrained_run, cohort, tmp_path):
    description = StoredModel.open(untrained_run("multi-roi", **BY_FOLD)).description
    rows = checked(cohort)[:3].assign(volumes_source=["a ruler", "a guess", "a guess"])
    rows.loc[2, ["given_volumes_source", "given_hippocampus_left"]] = "a ruler", "3500"
    cases = prepare_cases(rows, description, tmp_path)
    expected = [[1.1e6, 4000], [np.nan, np.nan], [np.nan, 3500]]
    np.testing.assert_array_equal(cases.examples(1).features["volumes"], expected)
    flagged = ["(a guess) are not used" in " ".join(notes) for notes in cases.rows["notes"]]
    assert flagged == [False, True, False]


def test_a_raw_scan_that_fails_qc_gets_a_reason_and_no_probability(untrained_run, here, tmp_path):
    run = untrained_run("vi-adim")
    (tmp_path / "head.nii.gz").write_bytes(b"not a scan")
    here()
    predicted = predict(run, tmp_path / "head.nii.gz", tmp_path / "P.csv")
    assert predicted.table["p_AD"].isna().all()
    assert "head: It failed QC" in predicted.failures[0]
    assert "damaged" in predicted.failures[0]


def test_bad_values_are_named(untrained_run, tmp_path):
    description = StoredModel.open(untrained_run("smmt")).description
    row = scan_row(
        tmp_path / "a.nii.gz", {"Sex": "female", "APOE": "e4/e3", "age": 70}, description
    )
    assert row.loc[0, ["subject", "sex", "apoe", "age"]].tolist() == ["a", "F", "3/4", 70]
    with pytest.raises(InputError, match=r"(?s)mmse: cannot be '45'.*age: cannot be 'old'"):
        scan_row(tmp_path, {"mmse": 45, "age": "old"}, description)
    with pytest.raises(InputError, match=r"(?s)no value called mmes.*takes: age, apoe, mmse, sex"):
        scan_row(tmp_path, {"mmes": 25}, description)


def test_no_file_of_the_users_is_overwritten(untrained_run, cohort):
    with pytest.raises(InputError, match="is not from `predict`, and is kept"):
        predict(untrained_run("smmt"), cohort, cohort)


def test_the_description_names_nobody_and_an_older_run_gets_one(untrained_run, cohort, tmp_path):
    run = shutil.copytree(untrained_run("smmt"), tmp_path / "run")
    text = (run / "description.json").read_text()
    assert not any(subject.lower() in text.lower() for subject in pd.read_csv(cohort)["subject"])
    (run / "description.json").unlink()
    assert StoredModel.open(run).description == StoredModel.open(untrained_run("smmt")).description


def test_a_first_release_run_gets_the_mean_for_what_is_missing(untrained_run, cohort, tmp_path):
    run = shutil.copytree(untrained_run("multi-roi", **BY_FOLD), tmp_path / "run")
    for file in [run / "description.json", *run.glob("fold-*/fold.json")]:
        file.unlink()
    rows = checked(cohort)
    cases = prepare_cases(rows[:1].assign(mmse=np.nan), StoredModel.open(run).description, tmp_path)
    assert cases.examples(1).features["clinical"][0, 2] == pytest.approx(rows["mmse"].mean())


class Undecided:
    def probabilities(self, cases):
        return np.full((1, len(cases.items), 2), 0.5)


def test_validation_keeps_people_whose_visits_share_a_name_or_lack_an_image(
    untrained_run, cohort, tmp_path
):
    model = StoredModel.open(untrained_run("multi-roi", **BY_FOLD))
    model = replace(model, description=model.description.model_copy(update={"seen": {}}))
    first = checked(cohort).assign(day=0, slice_of="baseline")
    later = first[:8].assign(day=400, scan=first["scan"] + "b", slice_of=None, image=None, qc=None)
    cases = prepare_cases(pd.concat([first, later], ignore_index=True), model.description, tmp_path)
    table = answers(cases, Undecided())
    assert table["p_AD"].notna().tolist() == [True] * 12 + [False] * 8
    assert validate(cases, table, model, tmp_path).scores.rows[0]["People"] == "12"


def test_a_users_own_columns_are_found_in_any_spelling_and_their_words_checked():
    rows = pd.DataFrame(
        {"subject": ["a", "b"], "years at school": ["9", None], "smoker": ["No", None]}
    )
    names = ["Smoker=no", "Smoker=yes", "Years_at_school", "thalamus"]
    expected = [[1, 0, 9, np.nan], [np.nan] * 4]
    np.testing.assert_array_equal(features_named(rows, names, Features()), expected)
    with pytest.raises(InputError, match="b has 'Y' as Smoker\\. Write one of no, yes"):
        features_named(rows.assign(smoker=["no", "Y"]), names, Features())


def test_classes_that_name_people_do_not_leave_with_an_export(untrained_run, cohort):
    description, name = (
        StoredModel.open(untrained_run("smmt")).description,
        checked(cohort)["subject"],
    )
    groups = {"rest": f"!= {name[0]}, {name[1]}, {name[2]}", "case": list(name[:3])}
    named = description.model_copy(update={"labelling": People(label_from="ptid", groups=groups)})
    assert name[0] not in anonymous(named, people=12).model_dump_json()
