"""How long training will take, from a count of its multiplications."""

import math
from collections.abc import Sequence

from keras_ad.data.plan import Plan
from keras_ad.jobs import cores

# Between the two precisions on the processor of docs/performance.md.
MULTIPLY_ADDS_PER_CORE_SECOND = 8e10
SECONDS_PER_STEP = 0.01
SECONDS_TO_START_A_WORKER = 10
SECONDS_TO_START_A_FOLD = 3
FORWARD_PASSES_PER_TRAINING_PASS = 3.5


def training_seconds(plans: Sequence[Plan], workers: int) -> float:
    """If no fold stops early."""
    folds = sum(len(plan.folds) for plan in plans)
    starting = SECONDS_TO_START_A_WORKER + math.ceil(folds / workers) * SECONDS_TO_START_A_FOLD
    epochs = sum(plan.settings.training.epochs * epoch_seconds(plan, workers) for plan in plans)
    return starting * bool(plans) + epochs


def explaining_seconds(plan: Plan, shuffles: int, workers: int) -> float:
    inputs = bool(plan.crops) + sum(table.shape[1] for table in plan.features.values())
    passes = (plan.splits["role"] == "test").sum() * (1 + shuffles * inputs)
    starting = math.ceil(len(plan.folds) / workers) * SECONDS_TO_START_A_FOLD
    return float(SECONDS_TO_START_A_WORKER + starting + passes * forward_seconds(plan) / workers)


def epoch_seconds(plan: Plan, workers: int) -> float:
    """One epoch of every fold."""
    scans = plan.splits.merge(plan.selection.rows["subject"])["role"].value_counts()
    passes = scans["train"] * FORWARD_PASSES_PER_TRAINING_PASS + scans["validation"]
    computing = passes * forward_seconds(plan) / min(cores(), 2 * workers)
    stepping = scans["train"] / plan.settings.training.batch_size * SECONDS_PER_STEP / workers
    return float(computing + stepping)


def forward_seconds(plan: Plan) -> float:
    """For one scan, on one core."""
    settings, network = plan.settings, plan.settings.network
    tokens = 1 + sum(table.shape[1] for table in plan.features.values())
    if "mri" in plan.inputs:
        regions = plan.regions(1) or settings.regions.boxes or settings.regions.names
        tokens += len(regions) * math.prod(settings.tubelet_grid)
    per_token = 2 * network.width * (tokens + 2 * network.width + network.mlp_width)
    return network.depth * tokens * per_token / MULTIPLY_ADDS_PER_CORE_SECOND
