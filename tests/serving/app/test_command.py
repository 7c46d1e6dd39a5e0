"""`keras-ad serve` in a process of its own, with its real workers."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest


@contextmanager
def command(run, cases):
    arguments = [Path(sys.executable).with_name("keras-ad"), "serve", run, "--cases", cases]
    with psutil.Popen(
        [*arguments, "--port", "0"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs, as a test run may be, start with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield server, client
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def upload(client, scan, space):
    response = client.post("/api/cases", files={"files": scan.open("rb")}, data={"space": space})
    return f"/api/cases/{response.json()['id']}"


def wait_for(client, url, stage):
    deadline = time.monotonic() + 300
    while (case := client.get(url).json())["stage"] != stage:
        assert case["stage"] != "failed" and time.monotonic() < deadline, case
        time.sleep(0.1)
    return case


@pytest.mark.smoke
def test_ctrl_c_and_a_kill_lose_no_case_and_deleting_stops_the_work(run, brain, tmp_path):
    with command(run, tmp_path) as (server, client):
        doomed, url = upload(client, brain, "native"), upload(client, brain, "mni")
        wait_for(client, doomed, "preparing")
        time.sleep(2)
        client.delete(doomed)
        wait_for(client, url, "preparing")
        assert len(list((tmp_path / "cases").iterdir())) == 1
        os.killpg(server.pid, signal.SIGINT)
        assert server.wait(5) == 0

    with command(run, tmp_path) as (server, client):
        wait_for(client, url, "predicting")
        workers = server.children(recursive=True)
        server.kill()
        server.wait()
        _, alive = psutil.wait_procs(workers, 10)
        assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)

    with command(run, tmp_path) as (_, client):
        case = wait_for(client, url, "done")
        assert case["answer"] and case["heat_map"]
