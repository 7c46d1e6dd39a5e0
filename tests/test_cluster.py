"""With a real scheduler and stock `dask worker` commands on loopback, in another directory."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client
from processes import assert_all_end, is_alive, wait_until

import keras_ad
from keras_ad.errors import ClusterError, InputError
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.jobs import Failure, Workers, cores, default_jobs, remote, run_jobs
from keras_ad.jobs.parcels import carry_out, pack
from keras_ad.jobs.scheduler import _problem

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder):
        self.folder, self.started, self.workers = folder, [], []
        record = folder / "scheduler.json"
        # The timeout ends it, and so its workers, if the tests are killed.
        options = ["--port=0", f"--scheduler-file={record}", "--idle-timeout=600"]
        self.scheduler = self._start("scheduler", *options)
        wait_until(lambda: record.exists() and record.read_text().endswith("}"))
        self.address = json.loads(record.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def add_worker(self):
        options = ["--nthreads=2", "--memory-limit=8GiB", f"--local-directory={self.folder}"]
        self.workers.append(self._start("worker", self.address, *options))

    def have_workers(self, count):
        while len(self.workers) < count:
            self.add_worker()
        wait_until(lambda: len(self.client.nthreads()) == count)

    def kill_worker_of(self, pid):
        """The nanny, its Dask worker and our process, as when a node is lost."""
        (worker,) = [each for each in self.workers if each.pid == os.getpgid(pid)]
        os.killpg(worker.pid, signal.SIGKILL)
        self.workers.remove(worker)

    def our_processes(self):
        family = [p for w in self.workers for p in psutil.Process(w.pid).children(recursive=True)]
        return [p for p in family if is_alive(p) and "--process-name" in p.cmdline()]

    def close(self):
        self.client.close()
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        with (self.folder / "dask.log").open("a") as log:
            process = subprocess.Popen(command, cwd=self.folder, stderr=log, start_new_session=True)
        self.started.append(process)
        return process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    yield dask
    dask.close()


def test_results_equal_the_local_ones_though_workers_come_late_and_one_is_killed(
    dask, tmp_path, monkeypatch, capsys
):
    def work(path):
        Path(f"begun-{os.getpid()}").touch()
        while not Path("go").exists():
            time.sleep(0.05)
        if path.name == "3":
            raise InputError("Three is bad.")
        return path.read_text() * 2

    def begun():
        return [int(path.name.removeprefix("begun-")) for path in tmp_path.glob("begun-*")]

    def meanwhile():
        try:
            for workers in (1, 2):
                dask.have_workers(workers)
                wait_until(lambda workers=workers: len(begun()) == 2 * workers)
            dask.kill_worker_of(begun()[0])
        finally:
            (tmp_path / "go").touch()

    monkeypatch.chdir(tmp_path)
    items = [Path(str(number)) for number in range(8)]
    for item in items:
        item.write_text(item.name)
    (events := threading.Thread(target=meanwhile)).start()
    with keras_ad.cluster(dask.address):
        remote_results = list(run_jobs(work, items, default_jobs(2.0)))
    events.join()

    assert "Waiting for a worker" in capsys.readouterr().err
    assert (len(dask.workers), len(begun()), len(remote_results)) == (1, 4, 8)
    assert dict(remote_results) == dict(run_jobs(work, items, jobs=1))
    assert dict(remote_results)[Path("3")] == Failure("Three is bad.")
    assert_all_end(dask.our_processes())


def test_memory_and_jobs_limit_how_many_run_at_once_and_the_rest_is_threads(dask):
    dask.have_workers(1)
    with keras_ad.cluster(dask.client):
        assert [Workers(jobs).count for jobs in (default_jobs(2), default_jobs(6), 1, 9)] == [
            2,
            1,
            1,
            2,
        ]
        with Workers(default_jobs(6)) as workers:
            places = {place for _, place in workers.run(lambda _: (os.getpid(), cores()), "ab")}
    ((_, threads),) = places
    assert threads == min(2, len(os.sched_getaffinity(0)))
    assert dask.client.status == "running"


def test_a_job_that_always_dies_is_given_up(dask, tmp_path):
    def die(folder):
        (folder / str(os.getpid())).touch()
        os._exit(1)

    dask.have_workers(1)
    with keras_ad.cluster(dask.client):
        ((_, outcome),) = run_jobs(die, [tmp_path], jobs=1)
    assert "died" in outcome.reason
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_work_outlives_the_command(ending, dask, tmp_path):
    script = """
import pathlib, time, typer
from keras_ad.cli.endings import run_app
from keras_ad.cli.groups import with_scheduler
from keras_ad.jobs import run_jobs

def work(seconds):
    pathlib.Path("begun").touch()
    time.sleep(seconds)

app = typer.Typer()
app.command()(with_scheduler(lambda: list(run_jobs(work, [600], jobs=1))))
run_app(app)
"""
    dask.have_workers(1)
    arguments = [sys.executable, "-c", script, "--scheduler", dask.address]
    command = subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE)
    wait_until((tmp_path / "begun").exists)
    working = dask.our_processes()
    command.send_signal(ending)
    _, said = command.communicate(timeout=60)
    assert working
    assert_all_end(working)
    wait_until(lambda: not any(dask.client.processing().values()))
    if ending == signal.SIGINT:
        assert (command.returncode, said.count(b"\n"), said[:8]) == (130, 1, b"Stopped.")


def test_a_worker_with_another_version_is_refused(dask, monkeypatch):
    dask.have_workers(1)
    ours = remote.versions()
    monkeypatch.setattr(remote, "versions", lambda: ours | {"keras-ad": "99"})
    refusal = f"127.0.0.1:.* has keras-ad {ours['keras-ad']}, not 99"
    with keras_ad.cluster(dask.client), pytest.raises(ClusterError, match=refusal):
        list(run_jobs(abs, [1], jobs=1))
    absent = ModuleNotFoundError("No module named 'keras_ad'")
    assert "cannot load this keras-ad: No module" in _problem("tcp://node:1", absent)


def test_a_worker_that_cannot_see_the_files_says_so_and_writes_nothing(tmp_path):
    (out := tmp_path / "out").mkdir()
    parcel = pack(lambda job: job["folder"].mkdir(parents=True), {"folder": out / "fold-1"})
    out.rmdir()
    with pytest.raises(ClusterError, match=f"cannot see {out}. Put the data"):
        carry_out(parcel)
    assert not out.exists()


def test_an_absent_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr("keras_ad.jobs.scheduler.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "", "no://such:thing"):
            with pytest.raises(InputError, match="--scheduler"), keras_ad.cluster(address):
                pass


def test_local_work_loads_no_dask():
    script = (
        "import sys, keras_ad; from keras_ad.jobs import run_jobs\n"
        "keras_ad.cluster; assert list(run_jobs(abs, [-1], 1)) == [(-1, 1)]\n"
        "sys.exit(len({'dask', 'distributed'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.smoke
def test_scans_and_folds_equal_the_local_ones_though_a_worker_is_killed(
    dask, tiny, tmp_path, monkeypatch
):
    def kill_one_at(pattern):
        wait_until(lambda: any(tmp_path.glob(pattern)), seconds=600)
        dask.kill_worker_of(dask.our_processes()[0].pid)

    def with_a_death(pattern, function, *arguments, **options):
        dask.have_workers(2)
        (killer := threading.Thread(target=kill_one_at, args=(pattern,))).start()
        with keras_ad.cluster(dask.address):
            assert function(*arguments, **options, jobs=2).failures == []
        killer.join()
        assert len(dask.workers) == 1

    monkeypatch.chdir(tmp_path)
    raw = write_cohort(tmp_path / "raw", people=3).relative_to(tmp_path)
    aligned = write_cohort(tmp_path / "aligned", people=8, space="mni", voxel_mm=8)
    settings = tiny(preprocess__size="reduced", training__epochs=4, inputs="mri,clinical")
    with_a_death(
        "far/scans/*/*.json", keras_ad.preprocess, raw, "far", settings=settings.preprocess
    )
    keras_ad.preprocess(raw, "near", settings=settings.preprocess, jobs=1)
    assert Path("far/manifest.csv").read_text() == Path("near/manifest.csv").read_text()

    with_a_death("far/run/*/history.*", keras_ad.train, aligned, "far/run", settings=settings)
    keras_ad.train(aligned, "near/run", settings=settings, jobs=1)
    far, near = (pd.read_csv(f"{place}/run/predictions.csv") for place in ("far", "near"))
    pd.testing.assert_frame_equal(far, near, check_exact=True)
    assert far["p_AD"].nunique() == 8

    near = keras_ad.predict("near/run", aligned, "near.csv").table
    with keras_ad.cluster(dask.address):
        pd.testing.assert_frame_equal(keras_ad.predict("near/run", aligned, "far.csv").table, near)


def test_the_loss_of_the_scheduler_ends_the_work(dask):
    """Last, since the others need that scheduler."""

    def kill_scheduler():
        if dask.our_processes() and dask.scheduler.poll() is None:
            dask.scheduler.kill()

    dask.have_workers(1)
    with (
        pytest.raises(ClusterError, match="is gone"),
        keras_ad.cluster(dask.address),
        Workers(1) as workers,
    ):
        list(workers.run(time.sleep, [600], kill_scheduler))
