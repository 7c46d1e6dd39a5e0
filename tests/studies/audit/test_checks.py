import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from keras_ad import audit
from keras_ad.evaluation.checks.quick import quick_checks
from keras_ad.studies.audit.foreign import read_result

NOISE = np.random.default_rng(5).normal(size=60)


@pytest.fixture
def checked(tmp_path):
    def checks(rows, features=None):
        rows.to_csv(tmp_path / "m.csv", index=False)
        found = quick_checks(read_result(tmp_path / "m.csv", None, None, None, features).evidence)
        return {check.name: check for check in found.checks}

    return checks


def failed(checks):
    return {name for name, check in checks.items() if check.verdict == "fail"}


@pytest.mark.parametrize("count", [30, 100])
def test_a_clean_cohort_fails_nothing_although_mmse_orders_it_perfectly(checked, result, count):
    rows = result(count)
    checks = checked(rows)
    assert roc_auc_score(rows["cdr"], -rows["mmse"]) > 0.99
    assert failed(checks) == set()
    assert checks["beats_chance"].figure == pytest.approx(roc_auc_score(rows["cdr"], rows["p_AD"]))
    verdicts = [checks[f"beats_{name}"].verdict for name in ("chance", "mmse")]
    assert verdicts == ["pass", "warn"]


@pytest.mark.parametrize(
    ("column", "disguise"),
    [
        ("visits", lambda label: 7 - 4 * label),
        ("visits", lambda label: label + 0.2 * NOISE),
        ("visits", lambda label: np.where(np.arange(60) < 3, 1 - label, label)),
        ("visits", lambda label: np.where(label, 5, np.where(NOISE > 0, 1, 9))),
        ("ward", lambda label: np.where(label, "blue", np.where(NOISE > 0, "amber", "red"))),
        ("mmse", lambda label: 28 - 6 * label),
        ("hippocampus_left", lambda label: 3000 + 500 * label + 20 * NOISE),
    ],
)
def test_a_copy_of_the_label_fails_under_any_name(checked, result, column, disguise):
    rows = result()
    checks = checked(rows.assign(**{column: disguise(rows["cdr"])}))
    assert failed(checks) == {"input_leaks_label"}
    assert f"The input {column} looks like a copy" in checks["input_leaks_label"].sentence


def test_with_three_classes_codes_in_any_order_are_a_copy(checked, result):
    rows, rng = result()[["subject", "age", "fold"]], np.random.default_rng(0)
    labels = np.arange(60) % 3
    rows = rows.assign(true_label=labels, room=np.array([5, 9, 1])[labels] + 0.3 * NOISE)
    rows[["proba0", "proba1", "proba2"]] = given = rng.dirichlet([1, 1, 1], 60)
    checks = checked(rows)
    assert failed(checks) == {"input_leaks_label"}
    assert checks["beats_chance"].figure == pytest.approx(
        roc_auc_score(labels, given, multi_class="ovr")
    )


def test_only_what_the_model_saw_can_leak(checked, result):
    rows = result().assign(visits=lambda rows: rows["cdr"])
    assert failed(checked(rows, "age,sex")) == set()
    assert "cdr is a part of the label" in checked(rows, "age,cdr")["input_leaks_label"].sentence


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("site_predicts_label", "site", ("clinic", "town")),
        ("cohort_predicts_label", "cohort", ("clinic", "town")),
        ("scanner_predicts_label", "field_strength", (1.5, 3)),
        ("missing_values_predict_label", "faq", (np.nan, 3)),
    ],
)
def test_an_origin_or_a_gap_that_predicts_the_label_fails(checked, result, name, column, values):
    rows = result()
    mostly_ill = (rows["cdr"] == 1) ^ (rows.index < 6)
    checks = checked(rows.assign(**{column: np.where(mostly_ill, *values)}))
    assert failed(checks) == {name}
    assert "(18 of 22 AD)" in checks[name].sentence
    assert checks[name].figure == pytest.approx(roc_auc_score(rows["cdr"], mostly_ill), abs=0.08)


def test_a_split_by_slice_fails_and_names_the_people(checked, result):
    rows = result()
    strays = rows[:4].assign(fold=rows["fold"] + 1)
    check = checked(pd.concat([rows, rows[4:], strays]))["same_person_on_both_sides"]
    assert (check.verdict, check.subjects) == ("fail", ["000", "001", "002", "003"])


def test_calibration_allows_for_class_weights_but_not_for_overconfidence(checked, result):
    rows = result(900)[["subject", "cdr", "p_AD"]]
    odds = logit(rows["p_AD"])
    true, weighted, bold = (
        checked(rows.assign(p_AD=expit(given).round(6)))["calibration"]
        for given in (odds, odds + np.log(2), 4 * odds)
    )
    assert [check.verdict for check in (true, weighted, bold)] == ["pass", "pass", "warn"]
    assert ["converted" in check.sentence for check in (true, weighted)] == [False, True]


def test_a_group_that_the_model_serves_worse_is_named(checked, result):
    rows = result(200)
    men = rows["sex"] == "M"
    rows.loc[men, "p_AD"] = np.random.default_rng(0).random(men.sum())
    check = checked(rows)["subgroups_by_sex"]
    aucs = [roc_auc_score(group["cdr"], group["p_AD"]) for _, group in rows.groupby("sex")]
    assert (check.verdict, check.subjects) == ("warn", list(rows.loc[men, "subject"]))
    assert check.figure == pytest.approx(aucs[0] - aucs[1])


def test_a_noisy_shifted_copy_fails_on_both_sides_and_warns_on_one(result, tmp_path):
    rows, rng = result(15), np.random.default_rng(0)
    ball = np.linalg.norm(np.indices((32,) * 3) - 15.5, axis=0) < 13
    heads = [
        ball * (1 + 3 * ndimage.gaussian_filter(rng.normal(size=ball.shape), 1.5))
        for _ in range(15)
    ]
    heads[6] = np.roll(heads[0], 1, 0) + rng.normal(0, 0.02, ball.shape) * np.roll(ball, 1, 0)
    for subject, head in zip(rows["subject"], heads, strict=True):
        nib.save(
            nib.Nifti1Image(head.astype("float32"), np.diag([5, 5, 5, 1])),
            tmp_path / f"{subject}.nii",
        )
    rows["image"] = rows["subject"] + ".nii"
    for fold, verdict in {2: "fail", 0: "warn"}.items():
        rows.loc[6, "fold"] = fold
        rows.to_csv(tmp_path / "manifest.csv", index=False)
        (check,) = (each for each in audit(tmp_path).checks if each.name == "duplicate_images")
        assert (check.verdict, check.subjects) == (verdict, ["000", "006"])
