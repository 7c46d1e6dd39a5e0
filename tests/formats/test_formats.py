"""Folders that earlier versions wrote, by `make_samples.py`, open whole. Later ones are refused."""

import shlex
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import keras_ad
from keras_ad import InputError, load_settings
from keras_ad.files import read_json, write_json
from keras_ad.jobs import Workers
from keras_ad.serving.app.api import create_app
from keras_ad.serving.app.identity import model_fingerprint
from keras_ad.serving.app.limits import Limits
from keras_ad.serving.app.store import Store
from keras_ad.serving.model import StoredModel

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
STUDY = shlex.split("people.csv --out study --scale smoke --config vi_adim.toml")


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda archive: archive.name)
def samples(request, tmp_path, monkeypatch):
    """In the working folder. No job may run, since all their work is done."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    for file in (*tmp_path.rglob("*.json"), *tmp_path.rglob("*.csv")):
        file.write_bytes(file.read_bytes().replace(b"/SAMPLES", bytes(tmp_path)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Workers, "run", lambda _, __, jobs, *___: map(pytest.fail, map(str, jobs)))


def go_on(command, out):
    return command("people.csv", out, settings=load_settings("multi_roi.toml"))


def preprocess():
    settings = load_settings("multi_roi.toml").preprocess
    return keras_ad.preprocess("run/manifest.csv", "run/preprocessed", settings=settings)


def test_a_run_gives_its_report_and_goes_on_to_the_same_scores():
    scores, predictions = read_json(Path("run/metrics.json")), pd.read_csv("run/predictions.csv")
    assert f"{scores['model']['auc']['mean']:.3f}" in keras_ad.report("run").page.read_text()
    again = go_on(keras_ad.run, "run").metrics
    for part in ("people", "model", "energy"):
        assert again[part] == scores[part]
    pd.testing.assert_frame_equal(pd.read_csv("run/predictions.csv"), predictions)


def test_a_preprocessed_folder_keeps_its_scans():
    rows = pd.read_csv("run/preprocessed/manifest.csv")
    pd.testing.assert_frame_equal(pd.read_csv(preprocess().manifest), rows)


def test_a_search_keeps_its_trials_and_its_choice():
    best = load_settings("search/best.toml")
    assert go_on(keras_ad.tune, "search").best == best


def test_a_study_keeps_its_runs(script):
    stored = {file: pd.read_csv(file) for file in Path().glob("study/runs/*/predictions.csv")}
    status, _, said = script("vi_adim/figure4_confusion.py", *STUDY)
    assert status == 0, said
    assert len(stored) == len(list(Path("study/runs").iterdir())) == 2
    for file, predictions in stored.items():
        pd.testing.assert_frame_equal(pd.read_csv(file), predictions)


def test_an_export_is_whole_and_gives_the_same_probabilities(monkeypatch):
    assert keras_ad.export("run", "model").model.description.folds == (1, 2)
    monkeypatch.setattr(Workers, "run", lambda _, do, jobs, *__: ((j, do(j)) for j in jobs))
    monkeypatch.setattr("keras_ad.serving.predictor.configure", lambda *_, **__: None)
    given, stored = keras_ad.predict("model", "people.csv", "p.csv"), pd.read_csv("predicted.csv")
    assert stored["p_AD"].std() > 1e-3
    assert given.table["p_AD"].tolist() == pytest.approx(stored["p_AD"].tolist(), abs=1e-5)


def test_a_case_keeps_its_answer_review_and_pictures():
    model = StoredModel.open("model")
    with Store(Path("cases"), model_fingerprint(model)) as store:
        client = TestClient(create_app(model, store, Limits(), 0.8, None), "http://127.0.0.1")
        (case,) = store.newest()
        shown = client.get(f"/api/cases/{case.id}").json()
        assert (shown["stage"], shown["review"]["decision"]) == ("done", "CN")
        assert shown["answer"]["probabilities"]["AD"]["by_fold"].keys() == {"1", "2"}
        assert client.get(f"/api/cases/{case.id}/pictures/qc.jpg").status_code == 200


@pytest.mark.parametrize(
    ("file", "use"),
    [
        ("run/preprocessed/preprocess.json", preprocess),
        ("run/config.json", lambda: keras_ad.report("run")),
        ("run/config.json", lambda: go_on(keras_ad.run, "run")),
        ("search/search.json", lambda: go_on(keras_ad.tune, "search")),
        ("model/description.json", lambda: StoredModel.open("model")),
        ("model/export.json", lambda: keras_ad.export("run", "model")),
    ],
)
def test_a_later_format_is_refused(file, use):
    write_json(Path(file), read_json(Path(file)) | {"format_version": 99})
    with pytest.raises(InputError, match="later keras-ad: it has format 99"):
        use()


def test_so_are_a_later_study_and_later_cases(script):
    write_json(Path("study/study.json"), {"format_version": 99})
    assert "it has format 99" in script("vi_adim/figure4_confusion.py", *STUDY)[2]
    with closing(sqlite3.connect("cases/cases.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="another version of keras-ad"), Store(Path("cases"), ""):
        pass
