import os
import runpy
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from paper_scripts import EXPERIMENTS

from keras_ad.collector import collect_less_often
from keras_ad.jobs import Workers
from keras_ad.settings.study import load_settings

collect_less_often()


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


@pytest.fixture(scope="session")
def guessing():
    """Within this, folds guess at once and without Keras. It yields the jobs that they were given.

    `accuracy(job)` gives a fold's validation accuracy, or its failure.
    """
    from stand_ins import write_fold

    @contextmanager
    def patched(accuracy=lambda job: 0.5):
        generator, given = np.random.default_rng(0), []

        def guess(job):
            if not isinstance(outcome := accuracy(job), float):
                return outcome
            given.append(job)
            classes = [1] * len(job.settings.people.classes)

            def guesses(examples):
                if examples is job.test:
                    return generator.dirichlet(classes, len(examples))
                return np.full((len(examples), len(classes)), 1 / len(classes))

            write_fold(job, guesses, outcome)
            return None

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Workers, "run", lambda _, __, jobs, *___: ((j, guess(j)) for j in jobs))
            yield given

    return patched


@pytest.fixture
def quickly(monkeypatch):
    """Once it is called, all jobs run in this process, and the slow ones by `stand_ins`."""
    from stand_ins import stand_in

    return partial(stand_in, monkeypatch)


@pytest.fixture
def script(monkeypatch, capsys):
    """Run a file of experiments/ in this process. Returns its exit status, stdout and stderr."""

    def run(path, *arguments):
        path = EXPERIMENTS / path
        monkeypatch.setattr("sys.path", [str(path.parent), *sys.path])
        monkeypatch.setattr("sys.argv", [str(path), *map(str, arguments)])
        try:
            with pytest.raises(SystemExit) as ended:
                runpy.run_path(str(path), run_name="__main__")
        finally:
            # Each paper has a module called `paper`.
            for file in path.parent.glob("*.py"):
                sys.modules.pop(file.stem, None)
        return ended.value.code, *capsys.readouterr()

    return run
