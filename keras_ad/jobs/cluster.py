"""Where work goes: to this machine, or to the cluster of the surrounding `with` block."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from keras_ad.jobs.machine import Machine

if TYPE_CHECKING:
    from distributed import Client

    from keras_ad.jobs.scheduler import Scheduler

BFLOAT16 = "KERAS_AD_BFLOAT16"

current: ContextVar["Scheduler | None"] = ContextVar("scheduler", default=None)


@contextmanager
def cluster(scheduler: "str | Client") -> Iterator[None]:
    """Within this block, scans, folds and trials go to a Dask cluster.

    Its workers need the same versions of keras-ad, Keras and TensorFlow, and must see the files
    under the same paths. A function's `jobs` is then the most that run at once on all of them.

    Args:
        scheduler: An address such as `tcp://node:8786`, or a Dask `Client`, which stays open.

    Raises:
        InputError: If no scheduler answers within ten seconds.
    """
    from keras_ad.jobs.scheduler import connected

    with connected(scheduler) as connection:
        token = current.set(connection)
        try:
            yield
        finally:
            current.reset(token)


def on_cluster() -> bool:
    return current.get() is not None


def has_bfloat16() -> bool:
    """Where the folds train. Workers are told, so that unlike machines compute one run alike."""
    if scheduler := current.get():
        return scheduler.has_bfloat16
    if BFLOAT16 in os.environ:
        return os.environ[BFLOAT16] == "1"
    return Machine.here().has_bfloat16
