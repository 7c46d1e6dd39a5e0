"""Running a program as a user would, with a clock and an eye on its memory."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from table import Cost

HERE = Path(__file__).absolute().parent
COMMAND = Path(sys.executable).with_name("keras-ad")
DATA = Path(os.environ.get("KERAS_AD_TEST_DATA", HERE.parents[1] / "shared" / "data"))
SECONDS_BETWEEN_LOOKS = 0.25


@dataclass(frozen=True)
class Bench:
    """What every group is given."""

    work: Path
    """An empty folder."""
    toy: bool
    heads: int
    ants: Path
    models: list[Path]


def real(name: str) -> Path:
    if not (DATA / name).exists():
        sys.exit(f"{DATA / name} is missing. Set KERAS_AD_TEST_DATA to the folder of real data.")
    return (DATA / name).absolute()


class Watched(subprocess.Popen):
    """With the resident memory of the process and its descendants together."""

    def __init__(self, arguments: Sequence[object], **options: Any) -> None:
        super().__init__(list(map(str, arguments)), **options)
        self.gib = self.peak_gib = 0.0
        threading.Thread(target=self._watch, args=[psutil.Process(self.pid)], daemon=True).start()

    def _watch(self, process: psutil.Process) -> None:
        while self.returncode is None:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            with suppress(psutil.NoSuchProcess):
                tree = [process, *process.children(recursive=True)]
                self.gib = sum(each.memory_info().rss for each in tree) / 2**30
                self.peak_gib = max(self.peak_gib, self.gib)


def cost_of(*arguments: object, cores: int | None = None) -> Cost:
    """The wall time from a program's start to its end. Its output is shown only if it fails."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        program = Watched(["taskset", "--cpu-list", allowed, *arguments], stdout=log, stderr=log)
        if program.wait():
            log.seek(0)
            sys.exit(f"{' '.join(map(str, arguments))} failed:\n{log.read()}")
        return Cost(time.perf_counter() - start, program.peak_gib)
