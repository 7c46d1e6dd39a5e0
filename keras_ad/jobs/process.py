"""One worker process, which ends with the process that started it."""

import fcntl
import multiprocessing
import multiprocessing.resource_tracker
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from joblib.externals import loky
from joblib.externals.loky.backend import resource_tracker

from keras_ad.collector import collect_less_often
from keras_ad.jobs.outcomes import attempt
from keras_ad.quiet import silenced

# That is loky replacing a worker that has grown, as we want it to.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")

_starting = threading.Lock()


class Process:
    """It has an executor to itself, because one death breaks a whole executor."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = dict(environment)
        self._lifeline, self._our_end = multiprocessing.Pipe(duplex=False)
        self._executor = self._new_executor()

    def submit(self, function: Callable[[Any], Any], item: Any) -> Future[Any]:
        return self.call(attempt, function, item)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with _deaf_to_ctrl_c():
            try:
                return self._executor.submit(function, *arguments)
            except BrokenExecutor:  # It died while idle.
                self._executor = self._new_executor()
                return self._executor.submit(function, *arguments)

    def end(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._our_end.close()
        self._lifeline.close()

    def _new_executor(self) -> loky.ProcessPoolExecutor:
        start_trackers()
        return loky.ProcessPoolExecutor(
            1, initializer=_begin, initargs=(self._lifeline,), env=self._environment
        )


def start_trackers() -> None:
    """The first call silences all threads for a moment, so make it before starting any."""
    with _starting:
        _start_trackers()


@cache
def _start_trackers() -> None:
    """They free semaphores after a SIGKILL, and would warn of that at the user's next prompt."""
    with silenced():
        multiprocessing.resource_tracker.ensure_running()
        resource_tracker.ensure_running()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process inherits this from its first instruction on. Its parent ends it, without noise."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _begin(lifeline: Connection) -> None:
    _end_with(lifeline)
    collect_less_often()


def _end_with(lifeline: Connection) -> None:
    """The pipe closes when the parent ends, however it does."""
    # Linux then kills us with SIGIO, even while a registration holds the interpreter's lock.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    # For macOS, and for a parent that is gone already.
    threading.Thread(target=watch, daemon=True).start()
