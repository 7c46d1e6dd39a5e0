"""Commands that are called again: when finished, when broken off, and while another runs."""

import os
import subprocess
import sys

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from invented.dicom_series import write_series

from keras_ad import InputError, audit, demo, explain, predict, preprocess, run, train, tune
from keras_ad.files import claimed
from keras_ad.imaging import scans
from keras_ad.imaging.scan_folders import ScanFolder
from keras_ad.jobs import Workers
from keras_ad.jobs.workers import DIED
from keras_ad.runs.receipt import Receipt
from keras_ad.workflows.pending import Listing


def save_noise(path, seed):
    voxels = np.random.default_rng(seed).random((16, 16, 16))
    nib.Nifti1Image(voxels, np.eye(4)).to_filename(path)


@pytest.fixture
def source(tmp_path, invented_people, quickly, monkeypatch):
    """Aligned scans, of which the last is damaged. They are checked in this process."""
    rows = invented_people(25).assign(space="aligned")
    for number, subject in enumerate(rows["subject"]):
        save_noise(tmp_path / f"{subject}.nii", number)
    (tmp_path / "024.nii").write_text("not a scan")
    rows.assign(image=rows["subject"] + ".nii").to_csv(tmp_path / "people.csv", index=False)
    plan = Listing.plan
    quickly()
    monkeypatch.setattr(Listing, "plan", plan)
    quick = Workers.run

    def with_real_checks(workers, do, jobs, *_):
        if jobs and isinstance(jobs[0], ScanFolder):
            return ((job, do(job)) for job in jobs)
        return quick(workers, do, jobs)

    monkeypatch.setattr(Workers, "run", with_real_checks)
    return tmp_path / "people.csv"


@pytest.fixture
def calls(source, tiny, tmp_path):
    out, settings = tmp_path / "out", tiny(search__share=0.5, search__refine=False)
    return {
        "preprocess": lambda: preprocess(source, out),
        "train": lambda: train(source, out, settings=settings),
        "run": lambda: run(source, out, settings=settings),
        "tune": lambda: tune(source, out, settings=settings),
        "demo": lambda: demo(out),
    }


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("preprocess", "qc.html"),
        ("train", "fold-2/model.keras"),
        ("run", "preprocessed/manifest.csv"),
        ("tune", "best.toml"),
    ],
)
def test_a_finished_command_opens_no_scan_restores_its_files_and_is_never_stale(
    calls, tmp_path, monkeypatch, command, output
):
    call, first = calls[command], calls[command]()
    assert "024.nii is truncated" in first.failures[0]
    with monkeypatch.context() as patch:
        patch.delattr(scans, "file_hash")
        assert call() == first

    (tmp_path / "out" / output).unlink()
    assert call().failures == first.failures
    assert (tmp_path / "out" / output).exists()

    before = (scan := tmp_path / "003.nii").stat()
    save_noise(scan, seed=99)
    os.utime(scan, ns=(before.st_atime_ns, before.st_mtime_ns))
    if command == "preprocess":
        call()
        assert len(list(tmp_path.glob("out/scans/003*"))) == 2
    else:
        with pytest.raises(InputError, match="their images were different"):
            call()


@pytest.fixture
def trained(source, quickly, tiny, tmp_path):
    """Without the damaged scan, and with models that load."""
    source.write_text("".join(source.read_text().splitlines(keepends=True)[:-1]))
    quickly(with_network=lambda _: True)
    return train(source, tmp_path / "run", settings=tiny()).report.parent


def test_commands_on_a_run_open_no_scan_again_and_are_never_stale(trained, source, monkeypatch):
    answers = source.with_name("P [1].csv")

    def results():
        checked = source.with_name("checked.csv")
        return explain(trained), audit(trained, quick=True), predict(trained, checked, answers)

    pd.read_csv(source, dtype="str").assign(qc="pass").to_csv(source.with_name("checked.csv"))
    explained, audited, predicted = results()
    with monkeypatch.context() as patch:
        patch.delattr(scans, "file_hash")
        again = results()
    assert again[:2] == (explained, audited)
    assert (again[1].as_text(), again[2].as_text()) == (audited.as_text(), predicted.as_text())
    pd.testing.assert_frame_equal(again[2].table, predicted.table, check_exact=True)
    written = explained.page.stat().st_mtime_ns
    assert again[0].exhibits[0] == explained.exhibits[0]
    assert explained.page.stat().st_mtime_ns == written

    for output in (explained.page, audited.page, answers):
        output.unlink()
    results()
    assert all(output.exists() for output in (explained.page, audited.page, answers))

    save_noise(source.with_name("003.nii"), seed=99)
    with pytest.raises(InputError, match="images are not those"):
        explain(trained)
    assert "images are not those" in audit(trained, quick=True).not_checked[-1].reason
    changed = predict(trained, source.with_name("checked.csv"), answers).table
    assert changed["scan"][changed["p_AD"] != predicted.table["p_AD"]].tolist() == ["003"]


def test_a_receipt_follows_every_file_of_a_series_and_of_a_pair(tmp_path):
    series = write_series(tmp_path / "t1")
    nib.AnalyzeImage(np.ones((2, 2, 2)), None).to_filename(tmp_path / "a.hdr")
    for scan, changed in [
        (series, series / "002.dcm"),
        (series / "001.dcm", series / "007.dcm"),
        (tmp_path / "a.hdr", tmp_path / "a.img"),
        (tmp_path / "a.img", tmp_path / "a.mat"),
    ]:
        Receipt(tmp_path, str, [], scans.files_behind([scan])).keep("done", [])
        assert Receipt(tmp_path, str, [], scans.files_behind([scan])).result() == "done"
        changed.write_text("other")
        assert Receipt(tmp_path, str, [], scans.files_behind([scan])).result() is None


def test_a_verdict_written_after_a_finished_run_is_noticed(calls, tmp_path):
    calls["run"]()
    (tmp_path / "out" / "preprocessed" / "qc_overrules.csv").write_text("scan,qc\n003,fail\n")
    with pytest.raises(InputError, match="such as 003"):
        calls["run"]()


def test_a_scan_whose_worker_died_is_not_left_out_of_a_run(calls, tmp_path, monkeypatch):
    whole = Workers.run
    with monkeypatch.context() as patch:
        patch.setattr(
            Workers, "run", lambda w, do, jobs: [(jobs[0], DIED), *whole(w, do, jobs[1:])]
        )
        broken = calls["run"]()
    assert broken.metrics is None
    assert "Nothing was trained" in broken.failures[-1]
    assert sum(calls["run"]().metrics["people"].values()) == 24


@pytest.mark.parametrize("command", ["preprocess", "train", "run", "tune", "demo"])
def test_a_second_command_on_one_folder_is_refused_and_writes_nothing(calls, tmp_path, command):
    with claimed(tmp_path / "out"):
        with pytest.raises(InputError, match="Another command is working"):
            calls[command]()
        assert [file.name for file in (tmp_path / "out").iterdir()] == [".lock"]


def test_run_holds_its_folder_while_it_preprocesses(calls, tmp_path, monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda *_: calls["train"]())
    with pytest.raises(InputError, match="Another command is working"):
        calls["run"]()


def test_an_answer_from_a_receipt_needs_no_slow_library():
    modules = ["workflows.demo", "workflows.train", "workflows.manifest", "studies.tune"]
    modules += ["workflows.explain", "serving.export", "serving.predict", "studies.audit.audit"]
    script = "".join(f"import keras_ad.{name}\n" for name in modules)
    script += "import sys; print(*{'sklearn', 'scipy.stats', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
