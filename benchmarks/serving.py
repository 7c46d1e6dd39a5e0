"""How long does a real head take through `predict` and the page, and does a crowd lose a case?"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cohorts
import httpx2
import psutil
from measuring import COMMAND, SECONDS_BETWEEN_LOOKS, Bench, Watched, cost_of, real
from table import Cost, Row

from keras_ad.serving.cases import prepare_cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predictor import Predictor
from keras_ad.serving.values import scan_row

UPLOADS = 20
SECONDS_BEFORE_THE_KILL = 5


def _listening(pid: int) -> list[int]:
    sockets = psutil.Process(pid).net_connections("tcp")
    return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]


class Server:
    def __init__(self, process: Watched) -> None:
        self.process = process
        while not (ports := _listening(process.pid)):
            if process.poll() is not None:
                sys.exit(process.stderr.read())
            time.sleep(0.05)
        url = f"http://127.0.0.1:{ports[0]}"
        self.client = httpx2.Client(base_url=url, timeout=120, trust_env=False)

    def upload(self, head: Path) -> httpx2.Response:
        files = {"files": (head.name, head.read_bytes())}
        return self.client.post("/api/cases", files=files).raise_for_status()

    def wait(self, accepted: httpx2.Response, is_ready: Callable[[dict], object]) -> dict:
        url = f"/api/cases/{accepted.json()['id']}"
        while not is_ready(case := self.client.get(url).raise_for_status().json()):
            if case["stage"] == "failed":
                sys.exit(case["reason"])
            time.sleep(SECONDS_BETWEEN_LOOKS)
        return case


@contextmanager
def running(command: Sequence[object]) -> Iterator[Server]:
    """At the end only the server is killed, whose workers must then end by themselves."""
    with Watched(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


def has_answer(case: dict) -> bool:
    return bool(case["answer"])


def is_done(case: dict) -> bool:
    return case["stage"] == "done"


def first_answer(command: Sequence[object], scan: Path) -> Cost:
    start = time.perf_counter()
    with running(command) as server:
        server.wait(server.upload(scan), has_answer)
        return Cost(time.perf_counter() - start, server.process.peak_gib)


def serve(model: Path, cases: Path) -> list[object]:
    return [COMMAND, "serve", model, "--cases", cases, "--queue", UPLOADS, "--port", 0]


def one_head(model: StoredModel, head: Path, out: Path) -> Iterator[Row]:
    given = f"One real head; {model.description.model}, {len(model.files)} folds"
    cost = cost_of(COMMAND, "predict", model.path, head, "--out", out / "P.csv")
    with Predictor(model) as predictor:
        row = scan_row(head, {}, model.description)
        cases = prepare_cases(row, model.description, out / "P-details")
        predictor.probabilities(cases)
        start = time.perf_counter()
        predictor.probabilities(cases)
        seconds = (time.perf_counter() - start) / len(model.files)
    yield Row("`predict`", given, f"{cost}; a prepared case {seconds:.2f} s a fold")

    with running(serve(model.path, out / "cases")) as server:
        start, response = time.perf_counter(), server.upload(head)
        server.wait(response, has_answer)
        answered = time.perf_counter() - start
        server.wait(response, is_done)
        mapped = time.perf_counter() - start
    ours = f"{answered:.1f} s to the probabilities, {mapped:.1f} s to the heat map"
    yield Row("`serve`, just started", given, ours)


def crowd(model: Path, head: Path, cases: Path, uploads: int) -> Row:
    with running(serve(model, cases)) as first, ThreadPoolExecutor(uploads) as senders:
        start, accepted = time.perf_counter(), list(senders.map(first.upload, [head] * uploads))
        seconds = time.perf_counter() - start
        accepted.sort(key=lambda each: each.json()["ahead"] or 0)
        first.wait(accepted[uploads // 2], lambda case: case["stage"] != "waiting")
        time.sleep(SECONDS_BEFORE_THE_KILL)
    with running(serve(model, cases)) as second:
        answered = sum(has_answer(second.wait(each, is_done)) for each in accepted)
    gib = max(first.process.peak_gib, second.process.peak_gib)
    return Row(
        "`serve`, killed halfway and restarted",
        f"{uploads} uploads at once",
        f"Accepted in {seconds:.1f} s, {answered} answered, {gib:.2f} GiB",
    )


def rows(bench: Bench) -> Iterator[Row]:
    """Of the models named, or else of a multi-ROI network after one epoch."""
    head, models = real("heads/aomic-0001/T1.mgz"), bench.models or [bench.work / "run"]
    if not bench.models:
        options = ["--out", models[0], "--inputs=mri,clinical", "--epochs=1"]
        cost_of(COMMAND, "train", cohorts.brains(bench.work / "cohort", 28), *options)
    for number, model in enumerate(models):
        yield from one_head(StoredModel.open(model), head, bench.work / f"model-{number}")
    yield crowd(models[0], head, bench.work / "crowd", 1 if bench.toy else UPLOADS)
