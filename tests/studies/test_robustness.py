import numpy as np
import pytest
from invented.folded_heads import PICTURE, VOLUME, people, rows_of

from keras_ad import load_settings, train
from keras_ad.data.crops import CropStore
from keras_ad.evaluation.predictions import prediction_table
from keras_ad.jobs import Workers
from keras_ad.runs.finished import FinishedRun
from keras_ad.studies.robustness import perturbed_predictions, robustness_seconds
from keras_ad.workflows.restoring import restored_plan

REGIONS = {"regions.shape": (4, 4, 4)}
SLICES = {"model": "smmt", "slices": {"size": 16, "count": 3}, "people.task": "ad-vs-cn"}


def model_of(path):
    """Its answer depends on the fold, and on every value of every input and its place."""

    def model(inputs):
        flat = np.hstack([inputs[name].reshape(len(inputs[name]), -1) for name in sorted(inputs)])
        weights = np.random.default_rng(int(path.parent.name[-1])).normal(size=flat.shape[1])
        chance = (1 + np.sin(np.nan_to_num(flat) @ weights)) / 2
        return np.c_[1 - chance, chance]

    return model


@pytest.mark.parametrize(
    ("shape", "changes"),
    [
        (VOLUME, REGIONS | {"split.repeats": 2}),
        (VOLUME, SLICES),
        (VOLUME, SLICES | {"split.by": "slice"}),
        (PICTURE, SLICES),
    ],
)
def test_each_person_is_cut_as_in_the_run_and_scored_by_their_own_fold(
    shape, changes, guessing, quickly, monkeypatch, tmp_path
):
    rows = rows_of(tmp_path, people(9, shape)).assign(age=range(60, 69))
    rows.loc[0, ["image", "space"]] = None
    rows.to_csv(tmp_path / "m.csv", index=False)
    settings = load_settings(changes={"split.folds": 2, "split.repeats": 1} | changes)
    quickly()
    with guessing():
        train(tmp_path / "m.csv", tmp_path / "run", settings=settings, jobs=1)
    run = FinishedRun.read(tmp_path / "run")
    plan = restored_plan(run, None, CropStore(run.folder.crops, 1))
    monkeypatch.setattr("keras_ad.models.load", model_of)
    # Only the noise is left, so the rest must give the answers of the run's own crops.
    monkeypatch.setattr(
        "keras_ad.imaging.perturbations._perturbed",
        lambda voxels, _, rng: [voxels, voxels, voxels * rng.random(voxels.shape), voxels],
    )
    found = perturbed_predictions(run, plan, Workers(1))

    by_fold = {
        fold: model_of(run.folder.fold(fold).model)(plan.examples(fold, "test").inputs())
        for fold in (1, 2)
    }
    clean = prediction_table(plan.items, plan.splits, by_fold, run.config.classes)
    assert list(found) == ["Motion", "Bias field", "Noise", "Misalignment"]
    for title, table in found.items():
        assert list(table) == list(run.predictions)
        assert table.iloc[:, :4].equals(clean.iloc[:, :4])
        changed = ~np.isclose(table["p_AD"], clean["p_AD"])
        assert changed.tolist() == ((table["subject"] != "p0") & (title == "Noise")).tolist()
    assert robustness_seconds(plan, 1) > robustness_seconds(plan, 2) > 0

    monkeypatch.setattr("keras_ad.models.load", None)
    assert perturbed_predictions(run, plan, Workers(1))["Noise"].equals(found["Noise"])
