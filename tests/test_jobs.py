import os
import subprocess
import sys
import time

import psutil

from keras_ad.errors import InputError
from keras_ad.jobs import Failure, Workers, run_jobs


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


def test_workers_are_reused():
    assert len({pid for _, pid in run_jobs(lambda _: os.getpid(), range(6), jobs=2)}) == 2


def test_a_worker_ends_if_its_parent_is_gone_before_it_has_started():
    parent = subprocess.Popen([sys.executable, "-c", ""])
    parent.wait()
    script = f"import time, keras_ad.jobs; keras_ad.jobs._end_with({parent.pid}); time.sleep(30)"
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
