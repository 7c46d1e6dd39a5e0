import io
import os
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from keras_ad import InputError
from keras_ad.serving.app import line
from keras_ad.serving.app.store import DATABASE, Store

ALWAYS = 1e-9


@pytest.fixture(scope="module")
def clinical(untrained_run):
    return untrained_run("multi-roi", inputs="clinical,volumes")


def test_reviews_and_waiting_cases_survive_a_restart_and_export_as_text(clinical, start):
    served = start(clinical, ALWAYS)
    first, second = (served.finished(subject=name, age=70) for name in ("=1+1", "second"))
    review = {"decision": "CN", "note": '=SUM(A1), "or"\n<b>not</b>', "reviewer": "R1"}
    url = f"/api/cases/{first['id']}/review"
    assert served.client.put(url, json=review | {"decision": "maybe"}).status_code == 422
    assert "note" in served.client.put(url, json=review | {"note": "x" * 5000}).json()["detail"]
    assert served.client.put(url, json=review | {"note": "x" * 99_999}).status_code == 413
    assert served.client.put(url, json=review).status_code == 200
    waiting, interrupted = served.accepted(age=71), served.accepted(age=72)
    served.store.update(interrupted.rpartition("/")[2], stage="preparing")
    served.store.folder("half-received").upload.mkdir(parents=True)
    served.stop()

    served = start(clinical, threshold=1)
    served.line.finish_all()
    assert all(served.client.get(url).json()["answer"] for url in (waiting, interrupted))
    assert "half-received" not in served.files()
    assert [case["id"] for case in served.client.get("/api/review-queue").json()] == [second["id"]]
    table = pd.read_csv(io.BytesIO(served.client.get("/api/reviews.csv").content))
    assert table["subject"].tolist() == ["'=1+1", "second"]
    assert table.loc[0, ["decision", "note"]].tolist() == ["CN", f"'{review['note']}"]
    assert table["p_AD"][0] == pytest.approx(first["answer"]["probabilities"]["AD"]["mean"])


def test_a_deleted_case_leaves_no_trace(clinical, start):
    served = start(clinical)
    kept, gone = (served.finished(subject=name, age=70) for name in ("kept", "trace-1"))
    url = f"/api/cases/{gone['id']}"
    served.client.put(f"{url}/review", json={"decision": "AD", "note": "trace-2" * 500})
    for each in (url, served.accepted(subject="trace-3", age=70)):
        assert served.client.delete(each).status_code == 204
        assert served.client.get(each).status_code == 404
    left = [file for file in served.store.path.rglob("*") if file.is_file()]
    assert not any(b"trace-" in file.read_bytes() for file in left)
    assert os.listdir(served.store.path / "cases") == [kept["id"]]  # noqa: PTH208


def test_a_case_can_be_deleted_while_it_runs(run, start, scan, monkeypatch):
    def deleted_meanwhile(case, model, folder):
        prepared = prepare(case, model, folder)
        served.client.delete(f"/api/cases/{case.id}")
        folder.work.mkdir(parents=True)
        return prepared

    served, prepare = start(run), line.prepare
    monkeypatch.setattr(line, "prepare", deleted_meanwhile)
    assert "no such case" in served.finished(scan, space="mni")["detail"]
    assert served.files() == []


def test_no_case_is_answered_by_a_model_that_has_changed(clinical, start, tmp_path):
    copy = shutil.copytree(clinical, tmp_path / "run")
    served = start(copy)
    url = served.accepted(age=70)
    shutil.copyfile(copy / "fold-1" / "model.keras", copy / "fold-2" / "model.keras")
    with pytest.raises(InputError, match="has changed"):
        served.line.finish_all()
    assert served.client.get(url).json()["stage"] == "waiting"
    served.stop()
    with pytest.raises(InputError, match="from another model"):
        start(copy)
    assert start(clinical).client.get(url).status_code == 200


def test_a_folder_is_private_versioned_and_one_servers(tmp_path):
    def opened(folder):
        with Store(folder, "model"):
            pass

    with Store(folder := tmp_path / "cases", "model"):
        assert folder.stat().st_mode & 0o777 == 0o700
        with pytest.raises(InputError, match="Another server"):
            opened(folder)
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="another version"):
        opened(folder)
    (folder / DATABASE).write_text("damaged" * 99)
    with pytest.raises(InputError, match="not a database"):
        opened(folder)
    with pytest.raises(InputError, match="holds other things"):
        opened(tmp_path)
