"""A fold of Vi-ADiM as published: its peak memory, and how much of a step is loading."""

import resource
import time
from collections.abc import Iterator

import numpy as np
from measuring import Bench
from table import Cost, Row

import keras_ad
from keras_ad.data.examples import Examples
from keras_ad.files import read_json
from keras_ad.jobs import cores
from keras_ad.runs.folder import FoldFolder
from keras_ad.training.job import FoldJob, run_fold_job

BATCH, SHAPE, LOADED_EPOCHS = 64, (224, 224, 1), 10


def rows(bench: Bench) -> Iterator[Row]:
    folder = bench.work
    pixels = np.random.default_rng(0).random((BATCH, *SHAPE)).astype(np.float16)
    np.save(folder / "slices.npy", pixels)
    numbers = np.arange(BATCH)
    batch = Examples(numbers % 3, {}, folder / "slices.npy", numbers, slice_shape=SHAPE)
    one, fold = batch.take(numbers[:1]), FoldFolder(folder / "fold")
    settings = keras_ad.load_settings(changes={"model": "vi-adim", "training.epochs": 3})
    run_fold_job(FoldJob(1, fold, settings, batch, one, one, cores()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    from keras_ad.data.batches import batches

    feed = batches(batch, settings.training.micro_batch, np.ones(3), shuffle_seed=0, augment=True)
    began = time.perf_counter()
    for _ in range(LOADED_EPOCHS):
        list(feed)
    loading = (time.perf_counter() - began) / LOADED_EPOCHS

    for stage, history in {"eleven": fold.first_stage, "six": fold.history}.items():
        step = min(epoch["seconds"] for epoch in read_json(history))
        cost = Cost(step, peak if stage == "eleven" else None)
        yield Row(
            f"Vi-ADiM step in a fold, {stage} blocks",
            f"Batch of {BATCH}, in parts of {settings.training.micro_batch}",
            f"{cost}; loading and augmenting are {loading / step:.1%}",
        )
