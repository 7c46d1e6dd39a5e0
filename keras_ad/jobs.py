"""Work in parallel, so that a job that fails or dies costs only itself."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil
from joblib.externals import loky

from keras_ad.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a job that raised or died."""

    reason: str


def cores() -> int:
    """The cores that this process may use: in a worker, its share of them."""
    return int(loky.cpu_count())


def default_jobs(gib_per_job: float) -> int:
    """One job a core, as far as memory allows."""
    return max(1, min(cores(), int(psutil.virtual_memory().available / 2**30 / gib_per_job)))


def run_jobs(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    tick: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Item, Result | Failure]]:
    """Yield each item with its result as it ends, calling `tick` every second meanwhile.

    Workers are reused, and loky replaces one that grows. Each has an executor to itself, because
    one death breaks a whole executor.
    """
    waiting = deque(items)
    jobs = min(jobs, len(items))
    running: dict[Future[Result], tuple[Item, loky.ProcessPoolExecutor]] = {}

    def hire() -> loky.ProcessPoolExecutor:
        threads = dict.fromkeys(THREAD_VARIABLES, str(max(1, cores() // jobs)))
        return loky.ProcessPoolExecutor(
            1, initializer=_end_with, initargs=(os.getpid(),), env=threads
        )

    def give_next_item(worker: loky.ProcessPoolExecutor) -> None:
        item = waiting.popleft()
        running[worker.submit(function, item)] = item, worker

    try:
        for _ in range(jobs):
            give_next_item(hire())
        while running:
            ended, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            tick()
            for future in ended:
                item, worker = running.pop(future)
                died = isinstance(future.exception(), BrokenExecutor)
                if died or not waiting:
                    worker.shutdown(kill_workers=True)
                if waiting:
                    give_next_item(hire() if died else worker)
                yield item, _outcome(future)
    finally:
        for _, worker in running.values():
            worker.shutdown(kill_workers=True)


def _outcome(future: Future[Result]) -> Result | Failure:
    match future.exception():
        case None:
            return future.result()
        case BrokenExecutor():
            return Failure("The worker died, perhaps out of memory. Run again with fewer --jobs.")
        case InputError() as error:
            return Failure(str(error))
        case error:
            return Failure(f"{type(error).__name__}: {error}")


def _end_with(parent: int) -> None:
    """The parent gives its own ID, since it may be gone before the worker has started."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
