"""Work in parallel, so that a job that fails or dies costs only itself."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TypeVar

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

# That is loky replacing a worker that has grown, as we want it to.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")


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


class Workers:
    """Processes that are kept from one batch of jobs to the next, since Keras is slow to import.

    loky replaces one that grows. Each has an executor to itself, because one death breaks a whole
    executor. With `single_use`, every job has a new process.
    """

    def __init__(self, count: int, *, single_use: bool = False) -> None:
        self.count, self._single_use = count, single_use
        self._idle: list[loky.ProcessPoolExecutor] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)

    def run(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        tick: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """Yield each item with its result as it ends, calling `tick` every second meanwhile."""
        waiting = deque(items)
        running: dict[Future[Result], tuple[Item, loky.ProcessPoolExecutor]] = {}

        def start_what_fits() -> None:
            while waiting and len(running) < self.count:
                worker = self._idle.pop() if self._idle else self._hire()
                with suppress(BrokenExecutor):  # It died while idle.
                    running[worker.submit(function, waiting[0])] = waiting[0], worker
                    waiting.popleft()

        try:
            start_what_fits()
            while running:
                ended, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                tick()
                for future in ended:
                    item, worker = running.pop(future)
                    if self._single_use or isinstance(future.exception(), BrokenExecutor):
                        worker.shutdown(kill_workers=True)
                    else:
                        self._idle.append(worker)
                    start_what_fits()
                    yield item, _outcome(future)
        finally:
            for _, worker in running.values():
                worker.shutdown(kill_workers=True)

    def finish(
        self,
        function: Callable[[Item], object],
        items: Mapping[str, Item],
        tick: Callable[[], None] = lambda: None,
        ended: Callable[[Item], None] = lambda _: None,
    ) -> None:
        """Run every item, and only then raise an `InputError` with the name of each that failed."""
        names, failures = {id(item): name for name, item in items.items()}, []
        for item, outcome in self.run(function, list(items.values()), tick):
            if isinstance(outcome, Failure):
                failures.append(f"{names[id(item)]} failed. {outcome.reason}")
            ended(item)
        if failures:
            raise InputError(*failures, advice="Finished work is kept for the next try.")

    def _hire(self) -> loky.ProcessPoolExecutor:
        threads = dict.fromkeys(THREAD_VARIABLES, str(max(1, cores() // self.count)))
        return loky.ProcessPoolExecutor(
            1, initializer=_end_with, initargs=(os.getpid(),), env=threads
        )


def run_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[tuple[Item, Result | Failure]]:
    """One batch of jobs, on workers that end with it."""
    with Workers(min(jobs, len(items))) as workers:
        yield from workers.run(function, items)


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
