import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, audit
from keras_ad.evaluation.checks.sides import on_both_sides
from keras_ad.files import read_json
from keras_ad.studies.audit.foreign import read_result


@pytest.fixture
def rows(result):
    rows = result(30).drop(columns="site")
    return rows.assign(
        role=np.array(["train", "train", "train", "validation", "test"])[rows["fold"]]
    )


@pytest.fixture
def read(tmp_path, rows):
    def evidence(splits, predictions, **how):
        rows[["subject", "cdr"]].to_csv(tmp_path / "manifest.csv", index=False)
        splits.to_csv(tmp_path / "splits.csv", index=False, **how)
        predictions.to_csv(tmp_path / "predictions.csv", index=False, **how)
        return read_result(tmp_path, None, None, None, None).evidence

    return evidence


def test_files_as_a_spreadsheet_saves_them(read, rows):
    roles = rows["role"].map({"train": "TRAIN", "validation": "Val", "test": "Test "})
    splits = pd.DataFrame({"Subject ID": rows["subject"].astype(int), "Split": roles})
    tested = rows[rows["role"] == "test"]
    labels = tested["cdr"].map({0: "control", 1: "ad"})
    given = {"participant_id": "sub-" + tested["subject"], "y_true": labels, "Prob": tested["p_AD"]}
    evidence = read(splits, pd.DataFrame(given), sep=";", decimal=",")
    assert evidence.classes == ("CN", "AD")
    assert evidence.splits.set_index("subject")["role"].equals(rows.set_index("subject")["role"])
    assert evidence.predictions["subject"].to_list() == tested["subject"].to_list()
    np.testing.assert_allclose(evidence.predictions["p_CN"], 1 - tested["p_AD"])
    assert len(evidence.people) == 30


def test_predictions_for_everyone_are_no_leak_but_a_stray_one_is(read, rows):
    splits, given = rows[["subject", "role"]], rows[["subject", "p_AD"]]
    everyone = read(splits, given)
    assert (len(everyone.predictions), on_both_sides(everyone.splits, everyone.predictions)) == (
        6,
        [],
    )
    stray = read(splits, given[(rows["role"] == "test") | (rows["subject"] == "004")])
    assert on_both_sides(stray.splits, stray.predictions) == ["004"]


def test_folds_of_training_and_validation_with_a_person_under_two_spellings(read, rows):
    folds = [
        rows[["subject"]].assign(
            fold=f"fold_{k}", set=np.where(rows["fold"] == k, "valid", "train")
        )
        for k in range(5)
    ]
    again = pd.DataFrame({"subject": ["sub-3"], "fold": "fold_1", "set": "train"})
    given = rows[["subject", "fold"]].assign(label=rows["cdr"], prediction=rows["p_AD"])
    evidence = read(pd.concat([*folds, again]), given)
    assert evidence.classes == ("0", "1")
    assert evidence.predictions["fold"].to_list() == (rows["fold"] + 1).to_list()
    assert on_both_sides(evidence.splits, evidence.predictions) == ["003"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"subject": "nobody"}, r"row 2, column subject: nobody is not in .*manifest\.csv"),
        ({"p_AD": 73}, r"row 2, column p_AD: cannot be '73'"),
        ({"p_CN": 0.5}, r"row 2: the probabilities do not add up to 1"),
        ({"fold": 9}, r"row 2: the splits have no fold 9, only 0, 1"),
        ({"label": ["left", "right"] * 15}, "no probabilities for|probability of left or of right"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_place(read, rows, change, message):
    with pytest.raises(InputError, match=message):
        read(rows[["subject", "fold"]], rows[["subject", "p_AD"]].assign(**change))


def test_the_record_lists_what_could_not_be_checked_and_the_page_keeps_text_as_text(rows, tmp_path):
    rows.drop(columns=["fold", "role"]).assign(cohort=["<b>", "$x^"] * 15).to_csv(
        tmp_path / "m.csv"
    )
    with pytest.raises(InputError, match="--out"):
        audit(tmp_path / "m.csv")
    page = audit(tmp_path / "m.csv", out=tmp_path / "out").page.read_text()
    record = read_json(tmp_path / "out" / "audit.json")
    skipped = {each["name"]: each["reason"] for each in record["not_checked"]}
    assert skipped["site_predicts_label"] == "The manifest has no site."
    assert {"same_person_on_both_sides", "duplicate_images", "shuffled_labels"} < set(skipped)
    assert not set(skipped) & {check["name"] for check in record["checks"]}
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_a_second_prediction_from_a_fold_that_trained_on_someone_is_a_leak(read, rows):
    given = rows[["subject", "fold", "p_AD"]]
    roles = [
        given[["subject"]].assign(fold=fold, role=np.where(given["fold"] == fold, "test", "train"))
        for fold in range(5)
    ]
    second = given[:1].assign(fold=(given["fold"] + 1) % 5)
    evidence = read(pd.concat(roles), pd.concat([given, second]))
    assert on_both_sides(evidence.splits, evidence.predictions) == [given["subject"][0]]


def test_images_that_cannot_be_read_are_not_passed(rows, tmp_path):
    (tmp_path / "junk.nii").write_text("not a scan")
    rows.assign(image="junk.nii").to_csv(tmp_path / "M.csv", index=False)
    skipped = audit(tmp_path / "M.csv", out=tmp_path / "out").not_checked
    assert "30 of 30 images" in {each.name: each.reason for each in skipped}["duplicate_images"]
