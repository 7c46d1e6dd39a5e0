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
