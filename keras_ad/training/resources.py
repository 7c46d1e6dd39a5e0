"""How many folds train at once, and on how many threads."""

import os

from keras_ad.errors import InputError
from keras_ad.jobs import JobCount, Needs, Workers, cores, on_cluster
from keras_ad.settings.study import Settings

GIB_PER_JOB = 2.0
GIB_PER_JOB_ON_SLICES = 6.0
THE_WORKERS_SHARE = 0
THREADS = "KERAS_AD_THREADS"


def worker_count(jobs: int | None, settings: Settings, most: int | None = None) -> int:
    gib = GIB_PER_JOB_ON_SLICES if settings.kind.sees_slices else GIB_PER_JOB
    return JobCount.of(Needs(gib, gpu="own", asked=JobCount.asked_in(jobs), most=most))


def threads_of(workers: Workers, settings: Settings) -> int:
    # A 2D network's products are split among the threads, so their number shows in the rounding.
    if fixed := os.environ.get(THREADS):
        if not fixed.isdecimal() or not int(fixed):
            raise InputError(f"{THREADS} is {fixed!r}. Give a number of 1 or more, or unset it.")
        return int(fixed)
    if on_cluster():
        return THE_WORKERS_SHARE
    share = max(1, cores() // workers.count)
    # Attention heads are separate tasks, so the last folds can use the cores that others have left.
    return share if settings.kind.sees_slices else min(cores(), 2 * share)
