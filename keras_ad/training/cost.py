"""How long work will take, from a count of its multiplications."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from keras_ad.data.plan import Plan
from keras_ad.jobs import cores
from keras_ad.settings.rivals import RIVALS

# Between the two precisions on the processor of docs/performance.md.
MULTIPLY_ADDS_PER_CORE_SECOND = 8e10
# Convolutional networks spend much of their time between the products.
RIVAL_MULTIPLY_ADDS_PER_CORE_SECOND = 2.5e10
SECONDS_PER_TOKEN_VALUE = 1.5e-8
SECONDS_PER_STEP = 0.02
SECONDS_TO_TRACE = 8
SECONDS_TO_START_A_WORKER = 7 + SECONDS_TO_TRACE
SECONDS_TO_START_A_FOLD = 2
SECONDS_TO_PROBE_A_SCAN = 0.01
SECONDS_TO_START_SHAP = 15
SECONDS_TO_MAP_A_SLICE = 1
FORWARD_PASSES_PER_TRAINING_PASS = 3.5


def training_seconds(plans: Sequence[Plan], workers: int) -> float:
    """If no fold stops early."""
    folds = sum(len(plan.folds) for plan in plans)
    seconds = math.ceil(folds / workers) * SECONDS_TO_START_A_FOLD
    probing = sum(_probe_seconds(plan, workers) for plan in plans if plan.settings.recipe == "best")
    # The workers trace each further run's network anew.
    starting = SECONDS_TO_START_A_WORKER + SECONDS_TO_TRACE * (len(plans) - 1) if plans else 0
    plans = [plan for plan in plans if plan.settings.recipe == "paper"]
    epochs = sum(plan.settings.training.epochs * epoch_seconds(plan, workers) for plan in plans)
    once = sum(
        len(plan.items) * forward_seconds(plan) * (1 - _trained_share(plan))
        for plan in plans
        if plan.settings.caches_frozen_blocks
    )
    return starting + seconds + epochs + once + probing


def _probe_seconds(plan: Plan, workers: int) -> float:
    """The frozen features once, and then every fold's linear models."""
    if "mri" not in plan.inputs:
        return 0
    fitting = len(plan.folds) * len(plan.selection.rows) * SECONDS_TO_PROBE_A_SCAN / workers
    return len(plan.items) * forward_seconds(plan) + fitting


def explaining_seconds(plan: Plan, shuffles: int, workers: int) -> float:
    inputs = bool(plan.crops) + sum(table.shape[1] for table in plan.features.values())
    passes = (plan.splits["role"] == "test").sum() * (1 + shuffles * inputs)
    starting = math.ceil(len(plan.folds) / workers) * SECONDS_TO_START_A_FOLD
    return float(SECONDS_TO_START_A_WORKER + starting + passes * forward_seconds(plan) / workers)


def mapping_seconds(plan: Plan, slices: int, evaluations: int, workers: int) -> float:
    """Grad-CAM++ and SHAP, with that many evaluations of the network for each slice."""
    starting = SECONDS_TO_START_A_WORKER + SECONDS_TO_START_SHAP
    computing = slices * evaluations * forward_seconds(plan) / min(cores(), 2 * workers)
    return starting * bool(slices) + slices * SECONDS_TO_MAP_A_SLICE / workers + computing


def epoch_seconds(plan: Plan, workers: int) -> float:
    """One epoch of every fold, and of both stages."""
    settings, trained = plan.settings, _trained_share(plan)
    train, validation = (
        sum(len(plan.members(fold, role)) for fold in plan.folds)
        for role in ("train", "validation")
    )
    forward = trained if settings.caches_frozen_blocks else 1
    passes = (train + validation) * forward + train * trained * (
        FORWARD_PASSES_PER_TRAINING_PASS - 1
    )
    computing = passes * forward_seconds(plan) / min(cores(), 2 * workers)
    stepping = train / settings.training.examples_at_once * SECONDS_PER_STEP / workers
    first_stage = settings.of_first_stage()
    before = epoch_seconds(replace(plan, settings=first_stage), workers) if first_stage else 0
    return float(computing + stepping + before)


def forward_seconds(plan: Plan) -> float:
    """For one example, on one core."""
    settings, network = plan.settings, plan.settings.network
    if not settings.uses_its_network:
        return SECONDS_TO_PROBE_A_SCAN
    if settings.model in RIVALS:
        work = RIVALS[settings.model].multiply_adds * (settings.slices.size / 224) ** 2
        return work / RIVAL_MULTIPLY_ADDS_PER_CORE_SECOND
    if settings.kind.sees_slices and not settings.kind.is_vit:
        return _cnn_hybrid_work(plan) / RIVAL_MULTIPLY_ADDS_PER_CORE_SECOND
    tokens = 1 + sum(table.shape[1] for table in plan.features.values())
    if settings.kind.is_vit:
        tokens += (settings.slices.size // network.patch) ** 2
    elif "mri" in plan.inputs:
        regions = plan.regions(1) or settings.regions.boxes or settings.regions.names
        tokens += len(regions) * math.prod(settings.tubelet_grid)
    products = 2 * (tokens + 2 * network.width + network.mlp_width) / MULTIPLY_ADDS_PER_CORE_SECOND
    return _full_blocks(plan) * tokens * network.width * (products + SECONDS_PER_TOKEN_VALUE)


def _cnn_hybrid_work(plan: Plan) -> float:
    """Multiply-adds of SMMT and its baselines, nearly all of which are for the image."""
    network, options = plan.settings.network, plan.settings.kind.options
    pixels = plan.settings.slices.size**2 * plan.on_slices
    tokens = pixels // 16**2
    block = 2 * network.width * (tokens + 2 * network.width + network.mlp_width)
    if "cnn_widths" not in options:
        blocks = (network.depth + 2 * network.fusion_blocks) * block
        filters = network.filter_blocks * 8 * network.filter_width**2
        return tokens * (blocks + filters) + RIVALS["resnet50"].multiply_adds * pixels / 224**2
    stages = enumerate(pairwise((1, *network.cnn_widths)))
    cnn = sum(pixels / 4**stage * 9 * before * after for stage, (before, after) in stages)
    return float(cnn + tokens * block * network.depth * ("depth" in options))


def _full_blocks(plan: Plan) -> float:
    """A ViT's last block computes little but the CLS token."""
    return plan.settings.network.depth - 0.98 * plan.settings.kind.is_vit


def _trained_share(plan: Plan) -> float:
    return 1 - plan.settings.network.frozen_blocks / _full_blocks(plan)
