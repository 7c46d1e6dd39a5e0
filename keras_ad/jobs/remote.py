"""What runs inside a Dask worker, which only minds processes of ours.

Its threads share TensorFlow's settings, the working directory and stderr, and cannot be stopped.
"""

import asyncio
import multiprocessing
import os
import threading
import time
from concurrent.futures import BrokenExecutor
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

from distributed import Worker, get_worker
from distributed.core import Status

from keras_ad.jobs.machine import Machine
from keras_ad.jobs.parcels import carry_out
from keras_ad.jobs.process import Process

_processes: dict[str, Process] = {}


def versions() -> dict[str, str]:
    return {name: version(name) for name in ("keras-ad", "keras", "tensorflow")}


async def describe(worker: Worker) -> dict[str, Any]:
    # A daemon may start no process, lest it leave orphans. Ours end with their parent.
    multiprocessing.current_process().daemon = False
    # Dask sets this for itself. Inherited, it makes every large array a system call.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    machine = await asyncio.to_thread(Machine.here)
    gib = min(machine.gib, (worker.memory_manager.memory_limit or float("inf")) / 2**30)
    machine = replace(machine, cores=worker.state.nthreads, gib=gib)
    return {"versions": versions(), "machine": asdict(machine)}


def start(lease: str, environment: dict[str, str]) -> str:
    _processes[lease] = Process(environment)
    threading.Thread(target=_end_with, args=(lease, get_worker()), daemon=True).start()
    return lease


def attend(lease: str, parcel: bytes) -> bytes:
    try:
        return _processes[lease].call(carry_out, parcel).result()
    except BrokenExecutor:
        raise BrokenExecutor from None


def _end_with(lease: str, worker: Worker) -> None:
    def is_held() -> bool:
        task = worker.state.tasks.get(lease)
        return task is not None and task.state in ("executing", "memory")

    while is_held() and worker.status not in (Status.closing, Status.closed):
        time.sleep(0.1)
    _processes.pop(lease).end()
