"""How many folds train at once, and on how many threads."""

from keras_ad.jobs import JobCount, Needs, Workers, cores, on_cluster
from keras_ad.settings.study import Settings

GIB_PER_JOB = 2.0
GIB_PER_JOB_ON_SLICES = 6.0
THE_WORKERS_SHARE = 0


def worker_count(jobs: int | None, settings: Settings, most: int | None = None) -> int:
    gib = GIB_PER_JOB_ON_SLICES if settings.kind.sees_slices else GIB_PER_JOB
    return JobCount.of(Needs(gib, gpu="own", asked=JobCount.asked_in(jobs), most=most))


def threads_of(workers: Workers, settings: Settings) -> int:
    if on_cluster():
        return THE_WORKERS_SHARE
    share = max(1, cores() // workers.count)
    # Attention heads are separate tasks, so the last folds can use the cores that others have left.
    return share if settings.kind.sees_slices else min(cores(), 2 * share)
