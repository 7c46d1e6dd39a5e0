"""Warnings that go wherever a result goes."""

SYNTHETIC = "Synthetic data: these people are invented, and the scores say nothing about patients."
SLICE_LEAK = (
    "Split by slice: the same people are on both sides, so the network's scores leak. The "
    "baselines are split by person."
)
