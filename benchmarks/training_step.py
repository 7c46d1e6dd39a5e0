"""One full-size training step and one prediction, beside stock Keras and PyTorch.

Each contender has a process to itself, since threads are set once a process. They take turns,
so that a change in the machine's speed meets all of them alike.
"""

import resource
import statistics
import time
from collections import defaultdict

import numpy as np
import peers
from joblib.externals import loky

from keras_ad.backend import chosen_precision
from keras_ad.quiet import silenced

BATCH, ROUNDS = 6, 9
BUILDERS = {"keras-ad": peers.ours, "Stock Keras": peers.stock_keras, "PyTorch": peers.pytorch}
CONTENDERS = [(name, precision) for name in BUILDERS for precision in ("bfloat16", "float32")]


def build(name: str, precision: str) -> None:
    rng = np.random.default_rng(0)
    shapes = {"mri": (6, 25, 32, 32), "clinical": (3,), "volumes": (12,)}
    batch = {key: rng.random((BATCH, *shape), "float32") for key, shape in shapes.items()}
    with silenced():
        peers.built = BUILDERS[name](batch, np.arange(BATCH) % 2, precision)
        for _ in range(2):
            take_turn()


def take_turn() -> tuple[float, float, float]:
    """Seconds for a step and for a prediction, and the process's peak memory in GiB."""
    seconds = []
    for action in peers.built:
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return seconds[0], seconds[1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main() -> None:
    workers = {contender: loky.ProcessPoolExecutor(1) for contender in CONTENDERS}
    for contender, worker in workers.items():
        worker.submit(build, *contender).result()
    turns = defaultdict(list)
    for _ in range(ROUNDS):
        for contender, worker in workers.items():
            turns[contender].append(worker.submit(take_turn).result())

    print(f"Batch {BATCH}, {peers.TOKENS} tokens, {loky.cpu_count()} cores, median of {ROUNDS}.\n")
    print("| Network | Precision | Step (s) | Prediction (s) | Peak memory (GiB) |")
    print("|---|---|---|---|---|")
    medians = {}
    for (name, precision), results in turns.items():
        steps, predictions, peaks = zip(*results, strict=True)
        step, prediction = statistics.median(steps), statistics.median(predictions)
        medians[name, precision] = np.array([step, prediction])
        print(f"| {name} | {precision} | {step:.2f} | {prediction:.2f} | {max(peaks):.2f} |")
    best_peer = np.min([times for (name, _), times in medians.items() if name != "keras-ad"], 0)
    default = chosen_precision("auto")
    step, prediction = best_peer / medians["keras-ad", default]
    print(f"\nAt its default here ({default}), against the fastest peer:")
    print(f"{step:.2f}x for a step and {prediction:.2f}x for a prediction.")


if __name__ == "__main__":
    main()
