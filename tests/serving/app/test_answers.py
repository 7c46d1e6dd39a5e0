import io

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from keras_ad import InputError, load_settings, predict, train
from keras_ad.data.crops import cut_scan
from keras_ad.data.layout import Layout
from keras_ad.data.slicing import aligned_slices
from keras_ad.imaging.boxes import Grid
from keras_ad.runs.description import Norm
from keras_ad.serving.app import drawing, heat
from keras_ad.serving.app.findings import answer_of, volumes_of
from keras_ad.serving.app.form import questions
from keras_ad.serving.app.heat import Tubelets
from keras_ad.serving.model import StoredModel
from keras_ad.settings.slices import Slices


def picture(served, case, name):
    response = served.client.get(f"/api/cases/{case['id']}/pictures/{name}")
    return np.asarray(Image.open(io.BytesIO(response.content)))


@pytest.mark.parametrize(
    ("model", "values", "title", "slices"),
    [
        ("multi-roi", {"age": 80, "mmse": 21}, "Attention", 60),
        ("vi-adim", {}, "Grad-CAM++", 3),
        ("smmt", {"age": 80, "apoe": "3/4"}, "Grad-CAM++", 4),
    ],
)
def test_each_network_answers_as_predict_does_with_a_heat_map(
    untrained_run, start, brain, scan, tmp_path, model, values, title, slices
):
    run, values = untrained_run(model), values | {"space": "mni"}
    served = start(run)
    case = served.finished(scan, **values)
    assert (case["stage"], case["reason"], case["no_heat_map"]) == ("done", None, None)

    (expected,) = predict(run, brain, tmp_path / "P.csv", values=values).table.itertuples()
    of_ad = case["answer"]["probabilities"]["AD"]
    assert of_ad["mean"] == pytest.approx(expected.p_AD)
    assert of_ad["sd"] == pytest.approx(np.std([of_ad["by_fold"][k] for k in "12"], ddof=1))
    assert " ".join(case["notes"]) == expected.notes
    assert "For research only: this is no diagnosis." in case["warnings"]

    found = case["heat_map"]
    assert found["title"].startswith(title) and "fold" in found["caption"]
    assert len(found["slices"]) == slices
    under, over = (picture(served, case, f"{k}-{found['strongest']}.png") for k in ("scan", "heat"))
    assert under.std() > 10 and over.shape == (*under.shape, 4) and over[..., 3].any()
    assert picture(served, case, "qc.jpg").any()
    assert "work" not in served.files()


@pytest.mark.parametrize("steps", [(-1, 1, 1), (1, -1, -1)])
def test_attention_lies_over_the_voxels_of_its_tubelet(steps):
    voxels = np.zeros((24, 24, 24), np.float32)
    voxels[2:6, 8:16, 14:22] = 1
    scan = nib.Nifti1Image(voxels, np.diag([*steps, 1]))
    grid, boxes = Grid.of(scan), {"box": ((2, 18), (4, 20), (6, 22))}
    layout = Layout(source="boxes", names=("box",), boxes=boxes, grid=grid, shape=(16, 16, 16))
    view = aligned_slices(Slices(size=24, count=24), grid)
    tubelets = cut_scan(scan, layout)[0].astype(float).reshape(8, 2, 4, 4, 4, 4).mean((1, 3, 5))

    (placed,) = drawing.tubelets_in_view(Tubelets({0: tubelets}, (2, 4, 4)), layout, view)
    bright = cut_scan(scan, view)[:, 0] > 0.5
    assert np.isfinite(placed).sum() == 16**3
    assert placed[bright].min() > 0.25 and np.nanmax(placed[~bright]) < 0.5


def test_a_scan_that_fails_qc_has_a_reason_and_a_picture_and_no_probability(run, start):
    noise = np.random.default_rng(0).normal(0, 5000, (9, 9, 9)).astype(np.float32)
    served = start(run)
    case = served.finished({"T1.nii": nib.Nifti1Image(noise, np.eye(4)).to_bytes()}, space="mni")
    assert (case["stage"], case["answer"]) == ("failed", None)
    assert case["reason"] == "It failed QC. It is noise."
    assert picture(served, case, "qc.jpg").any()
    review = served.client.put(f"/api/cases/{case['id']}/review", json={"decision": "AD"})
    assert review.status_code == 409


def test_a_corrupt_scan_is_named_without_its_path_and_the_next_goes_on(run, start, scan):
    served = start(run)
    url = served.accepted({"my scan.nii": b"not a scan" * 100})
    assert served.finished(scan, space="mni")["stage"] == "done"
    reason = served.client.get(url).json()["reason"]
    assert reason.startswith("It failed QC. my scan.nii is truncated, damaged")


def test_the_answer_comes_first_and_outlives_a_failed_heat_map(run, start, scan, monkeypatch):
    def failing(*_):
        seen.extend(served.client.get("/api/cases").json())
        raise InputError("It ran out of memory.")

    served, seen = start(run), []
    monkeypatch.setattr(heat, "attention", failing)
    case = served.finished(scan, space="mni")
    assert seen[0]["stage"] == "explaining" and seen[0]["answer"] == case["answer"]
    assert case["no_heat_map"] == f"The model {run.name} failed. It ran out of memory."


def test_a_model_without_mri_takes_typed_values(untrained_run, start, scan):
    served = start(untrained_run("multi-roi", inputs="clinical,volumes"))
    about = served.client.get("/api/model").json()
    assert about["scan"] == "unused"
    assert {each["name"] for each in about["questions"]} >= {"sex", "hippocampus_left"}
    assert "takes no scan" in served.send(scan, age=70).text
    assert "at least one value" in served.send(subject="S1", age="").text

    case = served.finished(age=70, hippocampus_left=3000)
    assert case["answer"] and not case["has_qc_picture"]
    assert case["no_heat_map"] == "The network saw no image."
    (volume,) = case["volumes"]["rows"]
    assert volume["controls"]["people"] == 6 and volume["z"] < -2


def test_one_fold_of_smmt_does_without_a_scan(untrained_run, start):
    case = start(untrained_run("smmt"), fold=2).finished(age=70, mmse=20)
    of_ad = case["answer"]["probabilities"]["AD"]
    assert of_ad["sd"] is None and of_ad["by_fold"] == {"2": of_ad["mean"]}
    assert "It has no image, so only its values count." in case["notes"]


def test_a_model_of_2d_pictures_takes_one(untrained_run, guessing, start, scan, tmp_path):
    rng, names = np.random.default_rng(0), [f"{number}.png" for number in range(13)]
    for name in names:
        Image.fromarray(rng.integers(0, 255, (40, 30), np.uint8)).save(tmp_path / name)
    rows = pd.DataFrame({"subject": range(12), "image": names[:12], "cdr": [0, 1] * 6})
    rows.assign(space="aligned").to_csv(tmp_path / "M.csv", index=False)
    volumes = untrained_run("vi-adim")
    changes = {"slices.size": 32, "people.task": "ad-vs-cn", "first_stage.depth": 0}
    changes |= {"model": "vi-adim", "network.weights": "random", "split.folds": 2}
    with guessing() as jobs:
        train(tmp_path / "M.csv", tmp_path / "run", settings=load_settings(changes=changes))
    for job, file in zip(jobs, StoredModel.open(volumes).files.values(), strict=True):
        job.folder.model.write_bytes(file.read_bytes())

    served = start(tmp_path / "run")
    found = served.finished({"new.png": (tmp_path / names[12]).read_bytes()})["heat_map"]
    assert len(found["slices"]) == 1 and not found["left_is_left"]
    assert "takes 2D pictures" in served.finished(scan)["reason"]
    assert served.send({"new.png": b"no picture"}).status_code == 422


def test_the_classes_after_the_first_are_flagged_together(run):
    model = StoredModel.open(run, 1).description.model_copy(update={"classes": ("CN", "MCI", "AD")})
    torn = answer_of(np.array([[[0.125, 0.5, 0.375]]]), model, 0.875)
    assert (torn.likeliest, torn.flagged, torn.probabilities["AD"].sd) == ("MCI", True, None)
    assert not answer_of(np.array([[[0.99, 0.01, 0]]]), model, 0.8).flagged


def test_volumes_of_another_method_are_shown_and_not_compared(run):
    model = StoredModel.open(run).description
    rows = pd.DataFrame({"hippocampus_left": [3000], "volumes_source": "keras-ad 1 (full)"})
    found = volumes_of(rows, model)
    assert [(each.mm3, each.z) for each in found.rows] == [(3000, None)]
    assert "another method (a ruler)" in found.note

    controls = {"hippocampus_left": Norm(mean=4000, sd=400, people=9)}
    alike = model.model_copy(update={"volumes_source": "keras-ad 1 (full)", "controls": controls})
    assert volumes_of(rows, alike).rows[0].z == -2.5
    assert "volumes" not in {question.group for question in questions(alike)}
