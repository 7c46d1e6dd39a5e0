"""What metering costs a fold, and whether folds side by side add up to the machine's energy."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil

import keras_ad
from keras_ad.data.examples import Examples
from keras_ad.runs.energy import read_energy
from keras_ad.runs.folder import FoldFolder
from keras_ad.training import meter
from keras_ad.training.job import FoldJob, run_fold_job

PEOPLE = 120
SHORT = {"network.width": 16, "network.depth": 1, "network.heads": 2, "training.epochs": 2}
LONGER = {"training.epochs": 15}
SIDE_BY_SIDE = SHORT | {"training.epochs": 15}
STEADY_WATTS = 100
JOULES_PER_KWH = 3.6e6


def tabular_job(folder: Path, changes: dict[str, int]) -> FoldJob:
    values = np.random.default_rng(0).normal(size=(PEOPLE, 3)).astype(np.float32)
    people = Examples(np.arange(PEOPLE) % 2, {"clinical": values}, None, np.arange(PEOPLE))
    few = people.take(np.arange(12))
    settings = keras_ad.load_settings(changes=changes | {"training.patience": 100})
    return FoldJob(1, FoldFolder(folder), settings, people, few, few, threads=1)


def timed(owner: object, name: str, clock, spent: list[float]) -> None:
    original = getattr(owner, name)

    def wrapped(*arguments):
        began = clock()
        result = original(*arguments)
        spent.append(clock() - began)
        return result

    setattr(owner, name, wrapped)


def overhead(folder: Path) -> None:
    began = time.perf_counter()
    with tabular_job(folder, SHORT).backend():
        import_module("keras_ad.training.fold")
    loaded = time.perf_counter()
    meter._sensors()
    start_up = time.perf_counter() - loaded
    print(f"Once a worker: Keras {loaded - began:.1f} s, the meter {1000 * start_up:.0f} ms.\n")

    spent: list[float] = []
    timed(meter.Meter, "_read_until_ended", time.thread_time, spent)
    for name in ("__enter__", "__exit__", "record"):
        timed(meter.Meter, name, time.perf_counter, spent)
    timed(meter, "write_json", time.perf_counter, spent)
    print("| Fold | Time (s) | In the meter (ms) | Share | With the meter's start-up |")
    print("|---|--:|--:|--:|--:|")
    folds = {"Tiny network, 2 epochs": SHORT, "The same, already traced": SHORT}
    for name, changes in (folds | {"Paper's network, 15 epochs": LONGER}).items():
        spent.clear()
        job = tabular_job(folder, changes)
        job.folder.clear()
        began = time.perf_counter()
        run_fold_job(job)
        fold, own = time.perf_counter() - began, sum(spent)
        started = f"{(own + start_up) / fold:.2%}" if "already" not in name else "paid"
        print(f"| {name} | {fold:.2f} | {1000 * own:.1f} | {own / fold:.2%} | {started} |")


def busy_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def with_steady_counters() -> None:
    """Counters that read a known power, so that sharing can be checked on any machine."""
    from keras_ad.training import sensors

    def measure(seconds: float) -> tuple[None, SimpleNamespace]:
        return None, SimpleNamespace(kWh=STEADY_WATTS * seconds / JOULES_PER_KWH)

    sensors._rapl = lambda: SimpleNamespace(measure_power_and_energy=measure)


def side_by_side(folder: Path) -> None:
    jobs = [tabular_job(folder / name, SIDE_BY_SIDE) for name in "ab"]
    with ProcessPoolExecutor(2, get_context("spawn"), with_steady_counters) as workers:
        list(workers.map(run_fold_job, jobs))  # Keras loads.
        began, busy = time.perf_counter(), busy_seconds()
        own = sum(workers.map(cpu_seconds_of, jobs))
        seconds, busy = time.perf_counter() - began, busy_seconds() - busy
    machine = STEADY_WATTS * seconds / JOULES_PER_KWH
    first, second = (read_energy(job.folder).kwh["cpu"] / machine for job in jobs)
    print(
        f"\nTwo folds side by side got {first:.1%} + {second:.1%} = {first + second:.1%} of the "
        f"machine's energy, and used {own / busy:.1%} of its busy CPU time."
    )


def cpu_seconds_of(job: FoldJob) -> float:
    job.folder.clear()
    began = time.process_time()
    run_fold_job(job)
    return time.process_time() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        overhead(Path(scratch))
        side_by_side(Path(scratch))
