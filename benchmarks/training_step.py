"""One full-size multi-ROI training step and one prediction, beside stock Keras and PyTorch.

Each contender has a process to itself, since threads are set once a process. They take turns,
so that a change in the machine's speed meets all of them alike.
"""

import argparse
import resource
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import product

import numpy as np
import peers
from joblib.externals import loky

from keras_ad.backend import chosen_precision
from keras_ad.quiet import silenced

OURS = "keras-ad"
PRECISIONS = ("bfloat16", "float32")
Builder = Callable[[peers.Batch, np.ndarray, str], peers.Steps]


def build(builder: Builder, shapes: dict[str, tuple[int, ...]], size: int, precision: str) -> None:
    rng = np.random.default_rng(0)
    batch = {key: rng.random((size, *shape), "float32") for key, shape in shapes.items()}
    with silenced():
        peers.built = builder(batch, np.arange(size) % 2, precision)
        for _ in range(2):
            take_turn(time.perf_counter)


def take_turn(clock: Callable[[], float]) -> tuple[float, float, float]:
    """Seconds for a step and for a prediction, and the process's peak memory in GiB."""
    seconds = []
    for action in peers.built:
        start = clock()
        action()
        seconds.append(clock() - start)
    return seconds[0], seconds[1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def compare(builders: dict[str, Builder], shapes: dict[str, tuple[int, ...]], batch: int) -> None:
    """Time each network as the command line asks, and print the table."""
    parser = argparse.ArgumentParser(description="Time a training step and a prediction.")
    parser.add_argument("--batch", type=int, default=batch)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--precision", choices=PRECISIONS, help="by default both")
    parser.add_argument(
        "--cpu-time", action="store_true", help="sum of threads: for a busy machine"
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter

    contenders = product(builders, [options.precision] if options.precision else PRECISIONS)
    workers = {contender: loky.ProcessPoolExecutor(1) for contender in contenders}
    for (name, precision), worker in workers.items():
        worker.submit(build, builders[name], shapes, options.batch, precision).result()
    turns = defaultdict(list)
    for _ in range(options.rounds):
        for contender, worker in workers.items():
            turns[contender].append(worker.submit(take_turn, clock).result())

    kind = "processor" if options.cpu_time else "wall"
    print(
        f"Batch {options.batch}, {loky.cpu_count()} cores, median {kind} time of {options.rounds}."
    )
    print_table(turns, options.precision or chosen_precision("auto"))


def print_table(turns: dict[tuple[str, str], list[tuple[float, ...]]], our_precision: str) -> None:
    print("\n| Network | Precision | Step (s) | Prediction (s) | Peak memory (GiB) |")
    print("|---|---|---|---|---|")
    medians: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for (name, precision), results in turns.items():
        steps, predictions, peaks = zip(*results, strict=True)
        step, prediction = statistics.median(steps), statistics.median(predictions)
        medians[name][precision] = np.array([step, prediction])
        print(f"| {name} | {precision} | {step:.3f} | {prediction:.3f} | {max(peaks):.2f} |")
    ours = medians.pop(OURS)[our_precision]
    print(f"\n{OURS} in {our_precision}, against each peer at its fastest:")
    for name, times in medians.items():
        step, prediction = np.min(list(times.values()), 0) / ours
        print(f"- {name}: {step:.2f}x for a step and {prediction:.2f}x for a prediction.")


if __name__ == "__main__":
    compare(
        {OURS: peers.ours, "Stock Keras": peers.stock_keras, "PyTorch": peers.pytorch},
        {"mri": (6, 25, 32, 32), "clinical": (3,), "volumes": (12,)},
        batch=6,
    )
