import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def result(invented_people):
    """A clean manifest that carries its folds and an honest, calibrated model's probabilities."""

    def rows(count=60, seed=0):
        people, rng = invented_people(count, seed), np.random.default_rng([seed, 1])
        sign = rng.normal(2 * people["cdr"] - 1)
        return people.assign(
            site=rng.choice(["north", "south", "west"], count),
            fold=np.arange(count) // 3 % 5,
            p_AD=expit(2 * sign - np.log(2)).round(4),
        )

    return rows
