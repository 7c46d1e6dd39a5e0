import subprocess
import sys
from contextlib import nullcontext

import keras
import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, explain, load_settings, train
from keras_ad.jobs import Failure, Workers
from keras_ad.models import ViADiM, load
from keras_ad.reports.stamps import SLICE_LEAK
from keras_ad.training.job import FoldJob

ODD_ID = "$a_^$ <b>/7"
QUICK = {"people": 1, "slices": 1, "evaluations": 12}
COMMAND = """
import atexit, sys
from keras_ad.cli.main import main
atexit.register(lambda: print("Loaded:", {"tensorflow", "keras"} & {*sys.modules} or "neither"))
main()
"""


def save_network(path, seed):
    keras.utils.set_random_seed(seed)
    shape = {"size": 32, "patch": 8, "depth": 1, "width": 8, "heads": 2, "mlp_width": 8}
    ViADiM(classes=2, weights=None, **shape).save(path)


@pytest.fixture
def run_with(invented_people, guessing, tmp_path):
    """A finished run on aligned volumes, whose folds have different untrained networks."""

    def run(changes=None):
        people, rng = (
            invented_people(18).replace({"subject": {"000": ODD_ID}}),
            np.random.default_rng(0),
        )
        people["image"] = [tmp_path / f"{number}.nii" for number in people.index]
        for image in people["image"]:
            nib.save(nib.Nifti1Image(rng.random((32, 32, 4), "float32"), np.eye(4)), image)
        people.assign(space="aligned").to_csv(tmp_path / "m.csv", index=False)
        small = {"model": "vi-adim", "people.task": "ad-vs-cn", "split.folds": 2}
        small |= {"slices.size": 32, "slices.count": 4, "network.weights": "random"}
        with guessing():
            train(
                tmp_path / "m.csv",
                tmp_path / "run",
                settings=load_settings(changes=small | (changes or {})),
            )
        for seed, model in enumerate(sorted(tmp_path.glob("run/fold-*/model.keras"))):
            save_network(model, seed)
        return tmp_path / "run"

    return run


@pytest.fixture
def done_here(monkeypatch):
    """Jobs run in this process, and no page is drawn. Gives the names of the slices explained."""
    names = []

    def run(_, function, jobs, tick):
        for job in jobs:
            names.append(job.name)
            yield job, function(job)

    monkeypatch.setattr(Workers, "run", run)
    monkeypatch.setattr(FoldJob, "backend", nullcontext)
    monkeypatch.setattr("keras_ad.workflows.explaining.write_exhibits", lambda *_: None)
    return names


def test_the_command_on_a_run_split_by_slice(run_with, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling takes longer than slices this small.
    run = run_with({"split.by": "slice"})
    options = ["--subject", ODD_ID, "--slices", "4", "--evaluations", "12", "--jobs", "1"]
    ended = subprocess.run(
        [sys.executable, "-c", COMMAND, "explain", run, *options], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.endswith("Loaded: neither\n")
    assert ended.stderr.startswith("Slices to explain: 4 of 4. Expect about")
    assert "Warning" not in ended.stderr

    folder = run / "explanation"
    page = (folder / "explanation.html").read_text()
    assert "4 held-out slices of 1 person" in page
    assert ("&lt;b&gt;/7" in page, "<b>/7" in page) == (True, False)
    assert len(list(folder.glob("person_*.png"))) == 1
    texts = [file for file in folder.iterdir() if file.suffix in (".html", ".csv", ".md", ".tex")]
    assert ["scores leak" in file.read_text() for file in texts] == [True] * 7

    maps = np.load(folder / "maps.npz")
    assert maps["note"] == SLICE_LEAK
    assert maps["shap"].shape == maps["gradcam"].shape == (4, 2, 32, 32)
    held_out_by = pd.read_csv(run / "splits.csv").query("role == 'test'").set_index("slice")["fold"]
    assert maps["fold"].tolist() == held_out_by[maps["slice"]].tolist()
    assert {*maps["fold"]} == {1, 2}
    volume = nib.load(run.parent / "0.nii").get_fdata()
    for row, (fold, place) in enumerate(zip(maps["fold"], maps["place"], strict=True)):
        np.testing.assert_allclose(maps["pixels"][row], np.rot90(volume[..., place]), atol=1e-3)
        given = load(run / f"fold-{fold}/model.keras")({"mri": maps["pixels"][[row], ..., None]})
        np.testing.assert_allclose(keras.ops.softmax(maps["logits"][row]), given[0], atol=1e-6)


def test_finished_slices_are_kept_until_their_model_changes(run_with, done_here):
    run = run_with()
    explain(run, **QUICK)
    explain(run, **QUICK | {"people": 2})
    maps = dict(np.load(run / "explanation/maps.npz"))
    assert maps["label"].tolist() == ["CN", "CN", "AD", "AD"]
    assert sorted(done_here) == sorted(maps["slice"])

    done_here.clear()
    save_network(run / f"fold-{maps['fold'][0]}/model.keras", seed=9)
    explain(run, **QUICK | {"people": 2})
    assert done_here == maps["slice"][maps["fold"] == maps["fold"][0]].tolist()


def test_what_cannot_be_done_is_refused(run_with, monkeypatch):
    run = run_with({"split.never_test": ["001"]})
    monkeypatch.setattr(
        Workers, "run", lambda _, __, jobs, tick: ((j, Failure("No.")) for j in jobs)
    )
    for options, message in [
        ({"subjects": ["nobody"]}, "--subject nobody: nobody in this run has that ID"),
        ({"subjects": ["001"]}, "no fold held this person out"),
        ({"subjects": ["001"], "people": 2}, "Give only one"),
        ({"shuffles": 2}, "--shuffles is for the multi-ROI network"),
        ({"slices": 0}, "--slices is 0"),
        (QUICK, r"The slice .* failed\. No\."),
    ]:
        with pytest.raises(InputError, match=message):
            explain(run, **options)
    assert not (run / "explanation").exists()


def test_options_for_slices_are_refused_for_multi_roi(invented_people, guessing, tiny, tmp_path):
    invented_people(24).to_csv(tmp_path / "m.csv", index=False)
    with guessing():
        train(tmp_path / "m.csv", tmp_path / "run", settings=tiny())
    with pytest.raises(InputError, match=r"(?s)--slices is for the 2D.*--subject is for the 2D"):
        explain(tmp_path / "run", subjects=["001"], slices=2)
