import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, run, train
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.cohorts.people.selection import choose_people
from keras_ad.data.crops import CropStore
from keras_ad.data.plan import prepare_run
from keras_ad.training.cross_validation import train_folds


@pytest.fixture
def source(tmp_path, invented_people):
    rows = invented_people(24).assign(space="aligned")
    for number, subject in enumerate(rows["subject"]):
        voxels = np.random.default_rng(number).random((16, 16, 16))
        nib.Nifti1Image(voxels, np.eye(4)).to_filename(tmp_path / f"{subject}.nii.gz")
    rows.assign(image=rows["subject"] + ".nii.gz").to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"


def spoil_a_drawn_case(source, settings):
    drawn = choose_people(read_manifest(source), settings.people, seed=0, needs_image=True).rows
    subject = drawn.query("label == 'AD'")["subject"].iloc[0]
    source.with_name(f"{subject}.nii.gz").write_text("not a scan")
    return subject


def test_only_those_drawn_are_preprocessed_and_a_failure_is_replaced(source, tiny, tmp_path):
    settings, out = tiny(people__per_class=5, training__epochs=1), tmp_path / "run"
    spoiled = spoil_a_drawn_case(source, settings)
    trained = run(source, out, settings=settings)

    assert trained.metrics["people"] == {"CN": 5, "AD": 5}
    assert len(read_manifest(out / "preprocessed" / "manifest.csv")) == 11
    excluded = pd.read_csv(out / "excluded.csv", dtype=str).set_index("subject")["reason"]
    assert len(excluded) == 14
    assert excluded.pop(spoiled).startswith("failed QC")
    assert excluded.str.startswith("not drawn").all()
    assert json.loads((out / "config.json").read_text())["qc_failures"] == {"CN": 0, "AD": 1}
    assert "0 CN, 1 AD." in " ".join(trained.report.read_text().split())
    assert run(source, out, settings=settings).metrics == trained.metrics


def test_a_scan_that_gives_no_crops_is_replaced_too(source, tiny, tmp_path):
    settings = tiny(people__per_class=5)
    spoiled = spoil_a_drawn_case(source, settings)
    plan = prepare_run(read_manifest(source), settings, CropStore(tmp_path / "crops", jobs=1))
    assert plan.selection.rows["label"].value_counts().to_list() == [5, 5]
    assert [spoiled in failure for failure in plan.failures] == [True]


def test_a_class_that_qc_leaves_short_is_an_error(source, tiny, tmp_path):
    settings = tiny(people__per_class=8)
    spoiled = spoil_a_drawn_case(source, settings)
    with pytest.raises(InputError, match=f"(?s){spoiled}.*7 usable people in class AD"):
        run(source, tmp_path / "run", settings=settings)


def test_a_users_own_manifest_is_not_overwritten(source, tiny, tmp_path):
    (tmp_path / "manifest.csv").write_text("subject\nmine\n")
    with pytest.raises(InputError, match="made or changed by you"):
        run(source, tmp_path, settings=tiny())
    assert (tmp_path / "manifest.csv").read_text() == "subject\nmine\n"


def test_what_training_would_refuse_is_refused_before_preprocessing(source, tiny, tmp_path):
    source.write_text(source.read_text().replace("aligned", "native", 1))
    with pytest.raises(InputError, match="mixes aligned"):
        run(source, tmp_path / "run", settings=tiny())
    assert not (tmp_path / "run").exists()


def test_a_refused_run_leaves_the_finished_one_its_manifest(
    source, tiny, guessing, monkeypatch, tmp_path
):
    def guessed(*arguments):
        with guessing():
            return list(train_folds(*arguments))

    monkeypatch.setattr("keras_ad.workflows.training.train_folds", guessed)
    prepared = tmp_path / "run" / "preprocessed" / "manifest.csv"
    run(source, tmp_path / "run", settings=tiny())
    before = prepared.read_bytes()
    source.with_name("001.nii.gz").write_text("not a scan")
    with pytest.raises(InputError, match="holds another run"):
        run(source, tmp_path / "run", settings=tiny())
    assert prepared.read_bytes() == before


def test_auto_precision_follows_the_inputs_and_a_run_keeps_it_on_another_machine(
    source, tiny, guessing, monkeypatch, tmp_path
):
    for has_bfloat16 in "10":
        monkeypatch.setenv("KERAS_AD_BFLOAT16", has_bfloat16)
        (tmp_path / "run" / "fold-2" / "model.keras").unlink(missing_ok=True)
        with guessing() as jobs:
            train(source, tmp_path / "run", settings=tiny())
    assert [job.settings.training.precision for job in jobs] == ["bfloat16"]
    assert json.loads((tmp_path / "run" / "config.json").read_text())["precision"] == "bfloat16"

    monkeypatch.setenv("KERAS_AD_BFLOAT16", "1")
    with guessing() as jobs:
        train(source, tmp_path / "values", settings=tiny(inputs="clinical"))
    assert {job.settings.training.precision for job in jobs} == {"float32"}
    with pytest.raises(InputError, match="--jobs is -1"):
        run(source, tmp_path / "other", settings=tiny(), jobs=-1)
