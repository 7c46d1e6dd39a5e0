"""A figure with its interval."""

from dataclasses import dataclass

ALPHA = 0.05


class TooFewPeople(ValueError):
    """A class has too few people for an AUC and its variance."""


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]
