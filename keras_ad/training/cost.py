"""How long training will take, from a count of its multiplications."""

import math

from keras_ad.data.study import Study
from keras_ad.jobs import cores
from keras_ad.settings.study import Settings

# Between the two precisions on the processor of docs/performance.md.
MULTIPLY_ADDS_PER_CORE_SECOND = 8e10
SECONDS_PER_STEP = 0.01
SECONDS_TO_START_A_FOLD = 12
FORWARD_PASSES_PER_TRAINING_PASS = 3.5


def training_seconds(study: Study, settings: Settings, workers: int) -> float:
    """If no fold stops early."""
    network, training = settings.network, settings.training
    tokens = 1 + sum(table.shape[1] for table in study.features.values())
    if "mri" in study.inputs:
        regions = settings.regions.boxes or settings.regions.names
        tokens += len(regions) * math.prod(settings.tubelet_grid)
    per_token = 2 * network.width * (tokens + 2 * network.width + network.mlp_width)
    forward_seconds = network.depth * tokens * per_token / MULTIPLY_ADDS_PER_CORE_SECOND

    scans = study.splits.merge(study.selection.rows["subject"])["role"].value_counts()
    passes = scans["train"] * FORWARD_PASSES_PER_TRAINING_PASS + scans["validation"]
    computing = passes * forward_seconds / min(cores(), 2 * workers)
    stepping = scans["train"] / training.batch_size * SECONDS_PER_STEP / workers
    starting = math.ceil(study.splits["fold"].max() / workers) * SECONDS_TO_START_A_FOLD
    return float(training.epochs * (computing + stepping) + starting)
