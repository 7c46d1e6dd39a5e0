from functools import cache

import pandas as pd
import pytest

from keras_ad import InputError, load_settings, train
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.jobs import Failure, Workers
from keras_ad.serving import predictor

BLOCKS = {"width": 16, "heads": 2, "mlp_width": 16, "depth": 1}
TINY = {
    "multi-roi": {"network": BLOCKS, "regions.shape": (8, 8, 8)},
    "vi-adim": {"network": BLOCKS | {"patch": 16, "weights": "random"}, "first_stage.depth": 0}
    | {"slices": {"size": 32, "count": 3}, "people.task": "ad-vs-cn"},
    "smmt": {"network": BLOCKS | {"cnn_widths": [4, 4, 4, 8]}, "slices.size": 64},
}


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """A manifest of 12 invented people in MNI space, with two volumes by "a ruler"."""
    path = write_cohort(tmp_path_factory.mktemp("cohort"), people=12, space="mni", voxel_mm=8)
    rows = pd.read_csv(path).assign(volumes_source="a ruler", apoe=["3/3", "3/4", None] * 4)
    rows["hippocampus_left"] = 4000 - 900 * (rows["cdr"] > 0) + 10 * rows.index
    rows["whole_brain"] = 1.1e6 - 1000 * rows.index
    rows.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def untrained_run(cohort, guessing, tmp_path_factory):
    """A run of two folds of a tiny network, whose models have their first weights. Shared."""

    @cache
    def run(model, **changes):
        from keras_ad.training.fold import new_model

        settings = load_settings(changes={"model": model, **TINY[model]})
        changes = {key.replace("__", "."): value for key, value in changes.items()}
        settings = settings.changed({"split.folds": 2, "split.repeats": 1} | changes)
        folder = tmp_path_factory.mktemp(model)
        with guessing() as jobs:
            train(cohort, folder, settings=settings)
        for job in jobs:
            new_model(job, seed=job.number, earlier=None).save(job.folder.model)
        return folder

    return run


@pytest.fixture
def here(monkeypatch):
    """Once it is called, jobs run in this process, which has loaded Keras already."""

    def attempt(function, item):
        try:
            return item, function(item)
        except InputError as error:
            return item, Failure(str(error))

    def start():
        monkeypatch.setattr(Workers, "run", lambda _, do, jobs, *__: (attempt(do, j) for j in jobs))
        monkeypatch.setattr(predictor, "configure", lambda *_, **__: None)
        monkeypatch.setattr(predictor, "_warm_up", lambda _: None)

    return start
