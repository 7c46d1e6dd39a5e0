import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from processes import assert_all_end

from keras_ad.errors import InputError, JobsFailed
from keras_ad.jobs import Failure, NeedsNewProcess, Workers, default_jobs, gpus, memory, run_jobs
from keras_ad.jobs.cluster import has_bfloat16
from keras_ad.jobs.outcomes import attempt
from keras_ad.settings.study import Settings
from keras_ad.training.resources import threads_of, worker_count

GIB = 2**30


def test_a_job_that_raises_or_dies_costs_only_itself():
    def work(number):
        if number == 1:
            os._exit(1)
        if number == 3:
            raise InputError("Three is bad.")
        return number * 10

    results = dict(run_jobs(work, range(6), jobs=2))
    assert "died" in results.pop(1).reason
    assert results == {0: 0, 2: 20, 3: Failure("Three is bad."), 4: 40, 5: 50}


def test_workers_are_reused_and_scans_stay_off_the_gpu():
    def where(_):
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    places = {place for _, place in run_jobs(where, range(6), jobs=2)}
    assert [gpu for _, gpu in places] == ["", ""]


def test_a_worker_ends_if_its_parent_is_gone_before_it_has_started():
    script = (
        "import multiprocessing, time; from keras_ad.jobs.process import _end_with\n"
        "lifeline, parent = multiprocessing.Pipe(duplex=False); parent.close()\n"
        "_end_with(lifeline); time.sleep(30)"
    )
    worker = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (worker.returncode, worker.stderr) == (1, b"")


def test_workers_outlive_a_batch_and_a_death_unless_each_is_for_one_job():
    def pids(workers):
        return [pid for _, pid in workers.run(lambda _: os.getpid(), range(2))]

    with Workers(1) as workers:
        (first,) = {*pids(workers), *pids(workers)}
        psutil.Process(first).kill()
        time.sleep(0.5)
        (second,) = set(pids(workers))
    assert second != first
    assert not psutil.pid_exists(second)
    with Workers(1, single_use=True) as workers:
        assert len(set(pids(workers))) == 2


def test_a_job_that_needs_a_new_process_gets_one_and_only_one():
    def work(threads):
        if os.environ.setdefault("THREADS", threads) != threads or threads == "never":
            raise NeedsNewProcess("Started.")
        return os.getpid()

    with Workers(1) as workers:
        (_, first), (_, same), (_, other) = workers.run(work, ["1", "1", "2"])
        assert first == same != other
        assert isinstance(other, int)
        with pytest.raises(JobsFailed, match=r"Fold 1 failed\. NeedsNewProcess: Started"):
            workers.finish(work, {"Fold 1": "never"})


def test_a_full_disk_stops_the_batch_and_is_no_failure_of_the_job():
    if not Path("/dev/full").exists():
        pytest.skip("no /dev/full")
    with pytest.raises(OSError, match="No space left on device"):
        list(run_jobs(lambda path: path.write_text("brain"), [Path("/dev/full")], jobs=1))


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("file write failed: errno = 28, error message = 'No space left on device'"),
        OSError("4096 requested and 1024 written"),
    ],
)
def test_a_full_disk_is_known_behind_a_librarys_own_error(error):
    def save(_):
        raise ValueError("Cannot save.") from error

    with pytest.raises(OSError) as raised:
        attempt(save, None)
    assert raised.value.errno == errno.ENOSPC


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_the_command_or_says_a_word(ending, tmp_path):
    script = """
import ctypes, pathlib, typer
from keras_ad.cli.endings import run_app
from keras_ad.jobs import run_jobs

def work(name):
    pathlib.Path(name).touch()
    if name == "busy":  # With the interpreter's lock held, as in a registration.
        ctypes.PyDLL(None).sleep(600)

app = typer.Typer()
app.command()(lambda: list(run_jobs(work, ["busy", "idle"], jobs=2)))
run_app(app)
"""
    command = subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True
    )
    while len(list(tmp_path.iterdir())) < 2:
        assert command.poll() is None
        time.sleep(0.05)
    family = psutil.Process(command.pid).children(recursive=True)
    assert len(family) == 4  # Two workers and two trackers.
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if ending == signal.SIGINT else os.kill)(command.pid, ending)
    _, said = command.communicate(timeout=60)
    assert_all_end(family)
    if ending == signal.SIGINT:
        assert command.returncode == 130
        assert said == b"Stopped. Run the same command again to go on: finished work is kept.\n"
    else:
        assert said == b""


@pytest.mark.parametrize(
    ("line", "files", "jobs"),
    [
        ("0::/", {"memory.max": "max", "memory.stat": "anon 0"}, 16),
        ("0::/", {"memory.max": 8 * GIB, "memory.stat": f"anon {GIB}\nfile {7 * GIB}"}, 3),
        ("0::/job/step", {"job/memory.max": 4 * GIB, "job/memory.stat": "anon 0"}, 2),
        (
            "4:memory:/docker/unseen",
            {"memory/memory.limit_in_bytes": 6 * GIB, "memory/memory.stat": f"total_rss {GIB}"},
            2,
        ),
        ("0::/", {"memory.max": GIB, "memory.stat": "anon 0"}, 1),
    ],
)
def test_the_default_count_fits_a_containers_memory(line, files, jobs, roomy, tmp_path):
    for name, content in (files | {"ours": f"1:cpu:/\n{line}"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert default_jobs(2.0) == jobs


@pytest.fixture
def roomy(monkeypatch, tmp_path):
    """A host of 16 cores and 64 GiB, whose control groups are in `tmp_path`."""
    host = psutil.virtual_memory()._replace(available=64 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr("keras_ad.jobs.machine.cores", lambda: 16)
    monkeypatch.setattr(memory, "OUR_GROUPS", tmp_path / "ours")
    monkeypatch.setattr(memory, "ALL_GROUPS", tmp_path)


@pytest.fixture
def with_gpus(roomy, monkeypatch):
    def install(capabilities, listed=None):
        monkeypatch.setattr(gpus, "_has_driver", lambda: True)
        monkeypatch.setattr(gpus, "_ask_tensorflow", lambda: capabilities)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if listed is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)

    return install


@pytest.mark.parametrize(
    ("found", "listed", "asked", "given"),
    [
        (3, None, None, ["0", "1", "2"]),
        (2, "5,GPU-ab", None, ["5", "GPU-ab"]),
        (1, "5,99", None, ["5"]),
        (2, None, 3, ["0", "1", "0"]),
        (2, "", 2, [None, None]),
        (0, None, None, [None] * 7),
    ],
)
def test_each_fold_has_a_gpu_of_the_users_list(found, listed, asked, given, with_gpus):
    with_gpus([(8, 0)] * found, listed)
    seats = Workers(worker_count(asked, Settings(), most=7))._seats.present()
    environments = [seat.start.args[0] for seat in seats]
    assert [each.get("CUDA_VISIBLE_DEVICES") for each in environments] == given
    assert default_jobs(2.0) == 16


@pytest.mark.parametrize(
    ("capabilities", "has"), [([(8, 6), (9, 0)], True), ([(8, 0), (7, 5)], False)]
)
def test_bfloat16_is_chosen_if_every_gpu_has_it(capabilities, has, with_gpus):
    with_gpus(capabilities)
    assert has_bfloat16() is has
    with Workers(worker_count(1, Settings())) as workers:
        assert list(workers.run(lambda _: has_bfloat16(), [0])) == [(0, has)]


def test_the_threads_of_a_fold_can_be_fixed(monkeypatch):
    monkeypatch.setenv("KERAS_AD_THREADS", "3")
    assert [threads_of(Workers(count), Settings()) for count in (1, 8)] == [3, 3]
    monkeypatch.setenv("KERAS_AD_THREADS", "0")
    with pytest.raises(InputError, match="KERAS_AD_THREADS is '0'"):
        threads_of(Workers(1), Settings())
