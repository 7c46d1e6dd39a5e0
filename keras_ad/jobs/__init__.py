"""Work in parallel, here or on a cluster, so that a job that fails or dies costs only itself."""

from keras_ad.jobs.cluster import has_bfloat16, on_cluster
from keras_ad.jobs.machine import JobCount, Needs, cores, default_jobs
from keras_ad.jobs.outcomes import Failure, NeedsNewProcess
from keras_ad.jobs.workers import Workers, run_jobs

__all__ = [
    "Failure",
    "JobCount",
    "Needs",
    "NeedsNewProcess",
    "Workers",
    "cores",
    "default_jobs",
    "has_bfloat16",
    "on_cluster",
    "run_jobs",
]
