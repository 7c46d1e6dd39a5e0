"""One full-size multi-ROI training step and one prediction, beside stock Keras and PyTorch.

Each contender has a process to itself, since threads are set once a process. They take turns,
so that a change in the machine's speed meets all of them alike.
"""

import resource
import statistics
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from operator import matmul

import numpy as np
import peers
from joblib.externals import loky
from measuring import Bench
from table import Cost, Row

from keras_ad.backend import chosen_precision
from keras_ad.quiet import silenced

ROUNDS, BATCH, TARGET, PRODUCT_SIDE = 9, 6, 1.5, 2048
PRECISIONS = ("bfloat16", "float32")
Builder = Callable[[peers.Batch, np.ndarray, str], peers.Steps]
Costs = dict[str, dict[str, Cost]]
"""Of one contender, by action and then by precision."""
ACTIONS = STEP, PREDICTION = "training step", "prediction"


def build(builder: Builder, shapes: dict[str, tuple[int, ...]], size: int, precision: str) -> None:
    rng = np.random.default_rng(0)
    batch = {key: rng.random((size, *shape), "float32") for key, shape in shapes.items()}
    with silenced():
        peers.built = builder(batch, np.arange(size) % 2, precision)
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


def race(
    bench: Bench, builders: list[Builder], shapes: dict[str, tuple[int, ...]], batch: int
) -> list[Costs]:
    """Each builder's median costs."""
    precisions = [chosen_precision("auto")] if bench.toy else PRECISIONS
    workers = {each: loky.ProcessPoolExecutor(1) for each in product(builders, precisions)}
    for (builder, precision), worker in workers.items():
        worker.submit(build, builder, shapes, 1 if bench.toy else batch, precision).result()
    turns = defaultdict(list)
    for _, contender in product(range(1 if bench.toy else ROUNDS), workers):
        turns[contender].append(workers[contender].submit(take_turn).result())
    costs: dict[Builder, Costs] = {builder: defaultdict(dict) for builder in builders}
    for (builder, precision), results in turns.items():
        workers[builder, precision].shutdown()
        *times, peaks = zip(*results, strict=True)
        for action, seconds, gib in zip(ACTIONS, times, (max(peaks), None), strict=True):
            costs[builder][action][precision] = Cost(statistics.median(seconds), gib)
    return list(costs.values())


def beside(
    network: str, given: str, ours: Costs, others: dict[str, Costs], target: float | None = None
) -> Iterator[Row]:
    """Ours at its default precision, and each peer at its faster one. The target is a step's."""
    default = chosen_precision("auto")
    for action, (name, peer) in product(ACTIONS, others.items()):
        fastest = min(peer[action], key=lambda precision: peer[action][precision].seconds)
        ratio = peer[action][fastest].seconds / ours[action][default].seconds
        goal = (f"{target}x", ratio >= target) if target and action == STEP else ()
        shown = _starting_with(default, ours[action]), _starting_with(fastest, peer[action])
        yield Row(f"{network} {action}", given, shown[0], f"{name}: {shown[1]}", ratio, *goal)


def _starting_with(first: str, costs: dict[str, Cost]) -> str:
    others = (
        f" ({other}: {cost.seconds:.3g} s)" for other, cost in costs.items() if other != first
    )
    return f"{costs[first]}{''.join(others)}"


def multiply_adds_of_a_step() -> float:
    """Of the blocks' products. A gradient takes two for each, and recomputing is not counted."""
    tokens = sum(peers.token_groups())
    block = tokens * peers.WIDTH * (4 * peers.WIDTH + 2 * peers.MLP_WIDTH + 2 * tokens)
    return 3 * BATCH * peers.DEPTH * block


def peak_multiply_adds_a_second(precision: str) -> float:
    """The best of many square products on all cores, by PyTorch, TensorFlow or NumPy."""
    import tensorflow as tf
    import torch

    square = np.random.default_rng(0).random((PRODUCT_SIDE, PRODUCT_SIDE), "float32")
    squares = [torch.from_numpy(square).to(getattr(torch, precision)), square]
    squares.append(tf.cast(square, precision))
    seconds = [min(timeit.repeat(partial(matmul, x, x), number=1, repeat=15)) for x in squares]
    return PRODUCT_SIDE**3 / min(seconds)


def rows(bench: Bench) -> Iterator[Row]:
    shapes = {
        "mri": (peers.REGIONS, *peers.CROP),
        "clinical": (peers.CLINICAL,),
        "volumes": (peers.VOLUMES,),
    }
    ours, keras, torch = race(bench, [peers.ours, peers.stock_keras, peers.pytorch], shapes, BATCH)
    given = f"Batch of {BATCH}, {sum(peers.token_groups()):,} tokens"
    yield from beside("Multi-ROI", given, ours, {"PyTorch": torch, "Stock Keras": keras}, TARGET)
    work = multiply_adds_of_a_step()
    for precision, cost in ours[STEP].items():
        peak = peak_multiply_adds_a_second(precision)
        yield Row(
            f"Multi-ROI training step against the processor's limit, {precision}",
            f"{work / 1e9:.0f} G multiply-adds",
            f"{work / cost.seconds / 1e9:.0f} G a second",
            f"Square products of {PRODUCT_SIDE:,}: {peak / 1e9:.0f} G a second",
            work / peak / cost.seconds,
        )
