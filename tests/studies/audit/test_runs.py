import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from keras_ad import InputError, audit, load_settings, report, train
from keras_ad.jobs import Failure
from keras_ad.runs.finished import read_predictions
from keras_ad.studies.audit import retraining


def by_name(audited):
    return {each.name: each for each in [*audited.checks, *audited.not_checked]}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, invented_people):
    """Each person's slices are alike, and tell nothing about the class."""
    folder, rng, rows = (
        tmp_path_factory.mktemp("cohort"),
        np.random.default_rng(0),
        invented_people(36),
    )
    for subject in rows["subject"]:
        voxels = rng.random((32, 32, 1)) + 0.05 * rng.random((32, 32, 8))
        nib.save(nib.Nifti1Image(voxels.astype("float32"), np.eye(4)), folder / f"{subject}.nii")
    rows["site"] = ["north", "south"] * 18
    rows["cohort"] = np.where(rows.index < 33, "large", "small")
    rows.assign(image=rows["subject"] + ".nii", space="aligned").to_csv(
        folder / "m.csv", index=False
    )
    return folder / "m.csv"


@pytest.fixture(scope="module")
def trained(manifest, tiny, guessing, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with guessing():
        train(manifest, folder, settings=tiny(split__repeats=2))
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    for drawing in ("roc_and_confusion", "learning_curves"):
        monkeypatch.setattr(f"keras_ad.reports.figures.{drawing}", lambda *_: Figure((0.1, 0.1)))
    monkeypatch.setattr("keras_ad.workflows.pending.draw_inputs", lambda _: Figure((0.1, 0.1)))


@pytest.fixture(autouse=True)
def disturbed(monkeypatch):
    """Noise turns every answer round, and motion does nothing."""

    def predictions(run, plan, workers):
        same = run.predictions.query("repeat == 1")
        return {"Motion": same, "Noise": same.assign(p_CN=same["p_AD"], p_AD=same["p_CN"])}

    monkeypatch.setattr(retraining, "perturbed_predictions", predictions)


def test_missing_weights_are_a_failure_and_are_looked_for_again(run, monkeypatch):
    def missing(_):
        raise InputError("There are no pretrained weights.")

    monkeypatch.setattr("keras_ad.workflows.pending.require_weights", missing)
    for _ in range(2):
        assert "shuffled-labels was not trained. There are no" in audit(run).failures[0]
    assert not (run / ".audited").exists()


def test_retraining_states_its_cost_survives_a_failure_and_resumes(run, guessing, capsys):
    def one_fails(job):
        return Failure("Out of luck.") if job.folder.path.match("by-site/fold-2") else 0.5

    with guessing(one_fails) as jobs:
        first = audit(run)
    assert "without-mri, 2 folds" in capsys.readouterr().err
    assert ["by-site failed. Out of luck." in failure for failure in first.failures] == [True]
    assert "too few to train" in by_name(first)["cohort_left_out"].reason
    assert [bool(job.train.crops_file) for job in jobs] == [True, True, False, False, True]

    with guessing() as jobs:
        checks = by_name(second := audit(run))
    assert [job.folder.path for job in jobs] == [run / "audit" / "by-site" / "fold-2"]
    assert second.failures == []
    assert {"shuffled_labels", "mri_gain", "site_left_out"} < {each.name for each in second.checks}
    assert [checks[f"robust_to_{fault}"].verdict for fault in ("motion", "noise")] == [
        "pass",
        "warn",
    ]
    assert "1.00 split by slice" in checks["slice_split_gain"].sentence

    own = read_predictions(run / "splits.csv").query("repeat == 1")
    assert read_predictions(run / "audit" / "without-mri" / "splits.csv").equals(own)
    true, shuffled = (
        read_predictions(folder / "predictions.csv").query("repeat == 1")["label"]
        for folder in (run, run / "audit" / "shuffled-labels")
    )
    assert sorted(true) == sorted(shuffled)
    assert (true != shuffled).mean() > 0.25


def test_edited_splits_are_caught_by_the_audit_and_the_report(run):
    assert 'class="fail"' not in (run / "report.html").read_text()
    splits = read_predictions(run / "splits.csv")
    tested = splits.query("role == 'test'")[:2]
    # One is tested still by the splits, and the other only by the predictions.
    edited = pd.concat([splits.drop(tested.index[1]), tested.assign(role="train")])
    edited.to_csv(run / "splits.csv", index=False)
    checks = by_name(audit(run, quick=True))
    check = checks["same_person_on_both_sides"]
    assert (check.verdict, check.subjects) == ("fail", list(tested["subject"]))
    assert checks["shuffled_labels"].reason == "Left out by --quick."
    assert not (run / "audit").exists()
    page = report(run).page.read_text()
    assert "failed: Is anyone on both sides of a split?" in page
    assert 'id="beats_mmse"' in page


def test_without_its_manifest_a_run_gets_the_checks_that_remain(run, manifest):
    config = run / "config.json"
    config.write_text(config.read_text().replace("m.csv", "gone.csv"))
    checks = by_name(audit(run))
    assert checks["same_person_on_both_sides"].verdict == "pass"
    assert "--manifest" in checks["beats_mmse"].reason
    assert by_name(audit(run, quick=True, manifest=manifest))["beats_mmse"].verdict == "warn"
    with pytest.raises(InputError, match="has its own --splits"):
        audit(run, splits=manifest)


@pytest.mark.smoke
def test_a_split_by_slice_is_trained_again_by_person(manifest, guessing, tmp_path):
    changes = {"model": "smmt", "people.task": "ad-vs-cn", "slices.size": 16, "split.by": "slice"}
    with guessing():
        train(
            manifest,
            tmp_path,
            settings=load_settings(changes=changes | {"split.repeats": 1, "split.folds": 2}),
        )
        checks = by_name(audit(tmp_path))
    splits = read_predictions(tmp_path / "splits.csv").query("role == 'test'")
    folds = splits.groupby("subject")["fold"].nunique()
    assert checks["same_person_on_both_sides"].subjects == list(folds.index[folds > 1])
    assert checks["slice_split_gain"].verdict == "warn"
    assert "slice" not in read_predictions(tmp_path / "audit" / "other-split" / "splits.csv")


def test_a_run_without_epochs_has_a_report_without_curves(run):
    assert "Learning curves" in (run / "report.html").read_text()
    for history in run.glob("fold-*/history.json"):
        history.unlink()
    page = report(run).page.read_text()
    assert "Learning curves" not in page
    assert "Means over 2 folds" in page
