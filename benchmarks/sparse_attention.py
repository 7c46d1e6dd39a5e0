"""Sparse attention, clustering included, beside our dense attention and PyTorch's.

A turn is a forward and a backward pass with 4 heads of 32, on tokens that no turn before it had.
Each contender has a process to itself, and they take turns. The real tokens are what an untrained
multi-ROI network's first block gets from OASIS-1.
"""

import ctypes
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib.externals import loky
from measuring import Bench, real
from table import Row

import keras_ad
from keras_ad.data.crops import cut_crops
from keras_ad.quiet import silenced
from keras_ad.settings.study import load_settings

WIDTH, HEADS, BATCH = 128, 4, 6
NAMES = SPARSE, DENSE, PYTORCH = "Sparse", "Dense", "PyTorch"
PRECISIONS = ("bfloat16", "float32")
# oneDNN compiles a kernel for each size of cluster that it meets. Dense attention has one size.
WARM_UPS = 5
# A dense turn on more tokens takes seconds, and varies little.
ROUNDS, MOST_TOKENS_FOR_ALL_ROUNDS, FEWER_ROUNDS = 9, 2320, 2
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From malloc.h.

Fastest = dict[str, tuple[float, str]]
"""Each contender's median seconds at its faster precision, and that precision."""


class Case(NamedTuple):
    kind: str
    tokens: int
    batch: int
    with_projections: bool = False


CASES = [
    Case("Gaussian", 256, BATCH),
    Case("Gaussian", 1024, BATCH),
    Case("Gaussian", 2320, BATCH),
    Case("Gaussian", 4096, 2),
    Case("Gaussian", 16384, 1),
    Case("real", 2320, BATCH),
    Case("Gaussian", 256, BATCH, with_projections=True),
    Case("Gaussian", 2320, BATCH, with_projections=True),
    Case("real", 2320, BATCH, with_projections=True),
]


def first_block(scans: list[Path]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The tokens that reach the first attention layer, and its weights."""
    import keras

    rows = pd.DataFrame({"subject": map(str, scans), "image": scans, "space": "aligned"})
    with tempfile.TemporaryDirectory() as cache_folder:
        crops = np.load(cut_crops(rows, load_settings().regions, Path(cache_folder)).path)
    keras.utils.set_random_seed(0)
    model = keras_ad.models.MultiROITransformer()
    layer, rng = model.get_layer("block_1_attention"), np.random.default_rng(0)
    features = {
        name: rng.random((len(scans), *model.input[name].shape[1:]))
        for name in ("clinical", "volumes")
    }
    tokens = keras.Model(model.input, layer.input).predict({"mri": crops, **features}, verbose=0)
    return tokens, layer.get_weights()


def cluster_sizes(tokens: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    """`(samples, clusters)`, largest first."""
    from keras_ad.layers import SparseAttention
    from keras_ad.layers.kmeans import cluster_count

    layer = SparseAttention(HEADS)
    layer.build(tokens.shape)
    layer.set_weights(weights)
    count = cluster_count(tokens.shape[1])
    sizes = [np.bincount(row, minlength=count) for row in layer.clusters(tokens).numpy()]
    return np.sort(sizes)[:, ::-1]


def keras_turn(name: str, precision: Any, case: Case, weights: list, inputs: list) -> Callable:
    import tensorflow as tf

    layer, step = keras_step(name, precision, case)
    layer.set_weights(weights)
    return partial(step, *(tf.cast(array, precision) for array in inputs))


@cache
def keras_step(name: str, precision: Any, case: Case) -> tuple[Any, Callable]:
    keras_ad.configure("multi-roi", precision=precision)
    import tensorflow as tf

    from keras_ad.layers import SelfAttention, SparseAttention

    layer = SparseAttention(HEADS) if name == SPARSE else SelfAttention(HEADS)
    layer.build((None, case.tokens, WIDTH))
    forward = layer if case.with_projections else layer.attend
    options = {"training": True} if name == SPARSE else {}
    weights = [weight.value for weight in layer.weights] if case.with_projections else []

    @tf.function(autograph=False)
    def step(upstream: tf.Tensor, *inputs: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        output = forward(*inputs, **options)
        return output, tf.gradients(output, [*inputs, *weights], upstream)

    return layer, step


def pytorch_turn(_: str, precision: str, case: Case, weights: list, inputs: list) -> Callable:
    import torch
    from torch.nn import functional as F

    dtype = getattr(torch, precision)
    upstream, *leaves = (torch.tensor(array, dtype=dtype, requires_grad=True) for array in inputs)
    parameters = [torch.tensor(array.T, requires_grad=True) for array in weights]
    *projections, merge = zip(parameters[::2], parameters[1::2], strict=True)

    def attend(*parts: torch.Tensor, scale: float | None) -> torch.Tensor:
        by_head = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        return F.scaled_dot_product_attention(*by_head, scale=scale).transpose(1, 2).flatten(2)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
            if case.with_projections:
                parts = (F.linear(leaves[0], *projection) for projection in projections)
                output = F.linear(attend(*parts, scale=None), *merge)
            else:
                output = attend(*leaves, scale=1)
        output.backward(upstream)

    return step


def take_turn(
    measure: Callable, name: str, precision: str, case: Case, weights: list, tokens: np.ndarray
) -> float:
    inputs = [np.random.default_rng(0).standard_normal(tokens.shape, "float32"), tokens]
    if not case.with_projections:
        query, key, value = (tokens @ weights[at] + weights[at + 1] for at in (0, 2, 4))
        inputs[1:] = query * (WIDTH // HEADS) ** -0.5, key, value
    with silenced():
        prepare = pytorch_turn if name == PYTORCH else keras_turn
        return measure(prepare(name, precision, case, weights, inputs))


def seconds(turn: Callable) -> float:
    start = time.perf_counter()
    turn()
    return time.perf_counter() - start


def peak_growth(turn: Callable) -> float:
    """The MiB that a turn adds to the peak of the process and to that of TensorFlow's pool.

    The pool holds the large tensors and never gives memory back, so the process's peak misses them.
    """

    tf = sys.modules.get("tensorflow")

    def peak() -> float:
        (kib,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
        pool = tf.config.experimental.get_memory_info("CPU:0") if tf else {"peak": 0, "current": 0}
        return int(kib) / 2**10 + max(pool.values()) / 2**20

    # Memory that malloc holds on to would hide the turn's. This slows the process for good.
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, 0)
    libc.mallopt(M_MMAP_THRESHOLD, 2**16)
    turn()
    libc.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    if tf:
        tf.config.experimental.reset_memory_stats("CPU:0")
    before = peak()
    turn()
    return peak() - before


def fastest(workers: dict, case: Case, weights: list, batches: np.ndarray) -> Fastest:
    def submit(contender: tuple[str, str], tokens: np.ndarray) -> Any:
        return workers[contender].submit(take_turn, seconds, *contender, case, weights, tokens)

    warming = [
        submit(contender, tokens)
        for contender in workers
        for tokens in batches[: WARM_UPS if contender[0] == SPARSE else 1]
    ]
    for turn in warming:
        turn.result()
    times = defaultdict(list)
    for tokens, contender in product(batches[WARM_UPS:], workers):
        times[contender].append(submit(contender, tokens).result())
    return {
        name: min(
            (statistics.median(times[name, precision]), precision) for precision in PRECISIONS
        )
        for name in NAMES
    }


def case_row(
    workers: dict, case: Case, weights: list, tokens: np.ndarray, sizes: np.ndarray, best: Fastest
) -> Row:
    shown = {}
    for name, (duration, precision) in best.items():
        arguments = (peak_growth, name, precision, case, weights, tokens)
        memory = workers[name, precision].submit(take_turn, *arguments).result()
        shown[name] = f"{duration * 1000:.1f} ms, {memory:.0f} MiB"
    largest, *_, smallest = np.median(sizes, 0)
    pairs = (sizes**2).sum(1).mean() / case.tokens**2
    return Row(
        "Sparse attention" + " with the four projections" * case.with_projections,
        f"Batch of {case.batch}, {case.tokens:,} {case.kind} tokens",
        f"{shown[SPARSE]}; clusters of {smallest:.0f} to {largest:.0f}, {pairs:.1%} of the pairs",
        f"Our dense: {shown[DENSE]}. PyTorch: {shown[PYTORCH]}",
        min(best[DENSE], best[PYTORCH])[0] / best[SPARSE][0],
    )


def rows(bench: Bench) -> Iterator[Row]:
    scans = sorted(real("oasis1-slabs").glob("*.nii.gz"))
    # NumPy's threads would still be spinning when a turn starts.
    start = partial(loky.ProcessPoolExecutor, 1, env={"OPENBLAS_NUM_THREADS": "1"})
    workers = {contender: start() for contender in product(NAMES, PRECISIONS)}
    rng, timings = np.random.default_rng(0), []
    with silenced():
        from_scans, weights = first_block(scans[: (WARM_UPS + ROUNDS) * BATCH])
    for case in CASES[: 1 if bench.toy else None]:
        turns = WARM_UPS + (ROUNDS if case.tokens <= MOST_TOKENS_FOR_ALL_ROUNDS else FEWER_ROUNDS)
        shape = (turns * case.batch, case.tokens, WIDTH)
        tokens = from_scans if case.kind == "real" else rng.standard_normal(shape, "float32")
        batches = tokens.reshape(turns, -1, *shape[1:])
        best = fastest(workers, case, weights, batches)
        timings.append((case, weights, batches[-1].copy(), cluster_sizes(tokens, weights), best))
    # Memory comes last, because measuring it would spoil the times.
    yield from (case_row(workers, *timing) for timing in timings)
    for worker in workers.values():
        worker.shutdown()
