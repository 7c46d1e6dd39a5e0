import keras
import numpy as np
import pandas as pd
import pytest

import keras_ad.models
from keras_ad.imaging.synthetic import write_cohort


@pytest.mark.smoke
def test_the_full_size_network_from_raw_scans(tmp_path):
    settings = keras_ad.load_settings(changes={"split.folds": 2, "training.epochs": 1})
    trained = keras_ad.run(write_cohort(tmp_path, people=8), tmp_path / "run", settings=settings)
    assert trained.failures == []
    assert np.ptp(pd.read_csv(tmp_path / "run" / "predictions.csv")["p_AD"]) > 0
    model = keras.saving.load_model(tmp_path / "run" / "fold-1" / "model.keras")
    assert model.get_layer("sequence").output.shape == (None, 2320, 128)


@pytest.mark.smoke
@pytest.mark.parametrize("model", ["multi-roi", "vi-adim"])
def test_the_best_recipe_from_training_to_litert(model, tmp_path):
    manifest = write_cohort(tmp_path, people=12, space="mni", voxel_mm=4)
    best = {"model": model, "recipe": "best", "people.task": "ad-vs-cn", "split.folds": 2}
    run = tmp_path / "run"
    assert (
        keras_ad.train(manifest, run, settings=keras_ad.load_settings(changes=best)).failures == []
    )
    exported = keras_ad.export(run, tmp_path / "model", fold=1, format="litert")
    assert exported.quantised.mean_change < 0.02
    given = keras_ad.predict(tmp_path / "model", manifest, tmp_path / "P.csv").table
    tested = pd.read_csv(run / "predictions.csv").query("fold == 1").set_index("subject")["p_AD"]
    np.testing.assert_allclose(given.set_index("subject")["p_AD"][tested.index], tested, atol=1e-3)
