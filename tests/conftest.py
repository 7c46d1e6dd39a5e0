import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from keras_ad.settings.study import load_settings


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("KERAS_AD_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("no real scans: set KERAS_AD_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def tiny():
    """Settings for a stand-in network that trains in seconds."""

    def settings(**changes):
        small = {
            "regions.shape": (8, 8, 8),
            "network.width": 16,
            "network.depth": 1,
            "network.heads": 2,
            "network.mlp_width": 32,
            "split.folds": 2,
            "training.epochs": 2,
            "training.learning_rate": 3e-3,
        }
        return load_settings(changes=small | {k.replace("__", "."): v for k, v in changes.items()})

    return settings


@pytest.fixture(scope="session")
def invented_people():
    """Manifest rows without images. Every third person has dementia and a lower MMSE."""

    def rows(count, seed=0):
        rng = np.random.default_rng(seed)
        cdr = (np.arange(count) % 3 == 0).astype(float)
        return pd.DataFrame(
            {
                "subject": [f"{number:03}" for number in range(count)],
                "age": rng.integers(60, 90, count),
                "sex": rng.choice(["F", "M"], count),
                "mmse": np.clip(np.round(rng.normal(28 - 8 * cdr, 1.5)), 0, 30),
                "cdr": cdr,
            }
        )

    return rows
