"""How long does a real head take through `predict` and the page, and does a crowd lose a case?

python benchmarks/serving.py MODEL [--head FILE] [--queue N]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from keras_ad.serving.cases import prepare_cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predictor import Predictor
from keras_ad.serving.values import scan_row

COMMAND = Path(sys.executable).with_name("keras-ad")
UPLOADS = 20
SECONDS_BETWEEN_LOOKS = 0.25
SECONDS_BEFORE_THE_KILL = 5


class Server:
    """`keras-ad serve`, with the peak of the summed resident memory of its processes."""

    def __init__(self, *arguments: object) -> None:
        self.peak = 0
        self._process = psutil.Popen(
            [COMMAND, "serve", *map(str, arguments), "--port", "0"],
            stderr=subprocess.PIPE,
            text=True,
        )
        said = ""
        while not (url := re.search(r"http://\S+", said)):
            said += self._process.stderr.readline() or sys.exit(said)
        self.client = httpx2.Client(base_url=url[0], timeout=120, trust_env=False)
        threading.Thread(target=self._watch, daemon=True).start()

    def upload(self, head: Path) -> httpx2.Response:
        return self.client.post("/api/cases", files={"files": (head.name, head.read_bytes())})

    def wait(self, accepted: httpx2.Response, is_ready: Callable[[dict], object]) -> dict:
        url = f"/api/cases/{accepted.json()['id']}"
        while not is_ready(case := self.client.get(url).raise_for_status().json()):
            if case["stage"] == "failed":
                sys.exit(case["reason"])
            time.sleep(SECONDS_BETWEEN_LOOKS)
        return case

    def kill(self) -> None:
        """Only the server, whose workers must then end by themselves."""
        self._process.kill()
        self._process.wait()

    def _watch(self) -> None:
        while self._process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                tree = [self._process, *self._process.children(recursive=True)]
                self.peak = max(self.peak, sum(each.memory_info().rss for each in tree))
            time.sleep(SECONDS_BETWEEN_LOOKS)


@contextmanager
def running(*arguments: object) -> Iterator[Server]:
    server = Server(*arguments)
    try:
        yield server
    finally:
        server.kill()


def show(what: str, figure: object) -> None:
    print(f"| {what} | {figure} |", flush=True)


def is_done(case: dict) -> bool:
    return case["stage"] == "done"


def time_predict(model: StoredModel, head: Path, out: Path) -> None:
    start = time.monotonic()
    arguments = ["predict", model.path, head, "--out", out / "P.csv"]
    subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
    show("`predict`, from file to probability", f"{time.monotonic() - start:.1f} s")

    with Predictor(model) as predictor:
        row = scan_row(head, {}, model.description)
        cases = prepare_cases(row, model.description, out / "P-details")
        predictor.probabilities(cases)
        start = time.monotonic()
        predictor.probabilities(cases)
        seconds = (time.monotonic() - start) / len(model.files)
    show(f"A prepared case, for each of {len(model.files)} fold models", f"{seconds:.2f} s")


def time_page(model: StoredModel, head: Path, out: Path, queue: int) -> None:
    arguments = (model.path, "--cases", out / "cases", "--queue", queue)
    with running(*arguments) as first, ThreadPoolExecutor(UPLOADS) as senders:
        start, response = time.monotonic(), first.upload(head).raise_for_status()
        first.wait(response, lambda case: case["answer"])
        show("The page, just started: upload to probability", f"{time.monotonic() - start:.1f} s")
        first.wait(response, is_done)
        show("... and to the heat map", f"{time.monotonic() - start:.1f} s")

        start, responses = time.monotonic(), list(senders.map(first.upload, [head] * UPLOADS))
        accepted = [each for each in responses if each.status_code == 202]
        accepted.sort(key=lambda each: each.json()["ahead"] or 0)
        told = sum("Retry-After" in each.headers for each in responses)
        show(
            f"{UPLOADS} uploads at once, with --queue {queue}",
            f"{len(accepted)} accepted, {told} told to wait, in {time.monotonic() - start:.1f} s",
        )
        first.wait(accepted[len(accepted) // 2], lambda case: case["stage"] != "waiting")
        time.sleep(SECONDS_BEFORE_THE_KILL)
        stages = Counter(case["stage"] for case in first.client.get("/api/cases").json()[:-1])
        show("At the SIGKILL", ", ".join(f"{count} {stage}" for stage, count in stages.items()))

    with running(*arguments) as second:
        answered = sum(bool(second.wait(each, is_done)["answer"]) for each in accepted)
        seconds = time.monotonic() - start
    show("After the restart", f"{answered} of {len(accepted)} answered, {seconds:.0f} s in all")
    show("Peak memory of the process tree", f"{max(first.peak, second.peak) / 2**30:.2f} GiB")


if __name__ == "__main__":
    data = os.environ.get("KERAS_AD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an export or a run that takes scans in MNI space")
    parser.add_argument("--head", type=Path, default=Path(data, "heads", "aomic-0001", "T1.mgz"))
    parser.add_argument("--queue", type=int, default=4, help="with 20, every upload is accepted")
    options = parser.parse_args()
    if not options.head.is_file():
        parser.error(f"{options.head} is missing. Set KERAS_AD_TEST_DATA, or give --head.")
    stored = StoredModel.open(options.model)
    with tempfile.TemporaryDirectory() as scratch:
        print("| | Measured |\n|---|---|")
        time_predict(stored, options.head, Path(scratch))
        time_page(stored, options.head, Path(scratch), options.queue)
