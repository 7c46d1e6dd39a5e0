import keras
import numpy as np
import pytest

from keras_ad.models import SMMT, MultiROITransformer
from keras_ad.training.unlearned import fill_unlearned_tokens

NAN = np.nan
SMALL = {"width": 8, "heads": 2, "mlp_width": 8, "depth": 1, "volumes": 0}


@pytest.fixture(autouse=True)
def float32():
    keras.config.set_dtype_policy("float32")


def given(model, *rows):
    return np.asarray(model({"clinical": np.array(rows, "float32")}))


def test_a_value_that_nobody_lacked_counts_as_the_mean_and_a_learned_token_stays():
    model = MultiROITransformer(regions=0, clinical=2, **SMALL)
    training = np.array([[60, 20], [80, NAN], [76, 30]])
    model.get_layer("clinical_scaling").adapt(training)
    before = given(model, [70, NAN])
    fill_unlearned_tokens(model, {"clinical": training}, skips_absent=False)
    np.testing.assert_allclose(given(model, [NAN, 25]), given(model, [72, 25]), atol=1e-6)
    np.testing.assert_array_equal(given(model, [70, NAN]), before)


def test_a_category_that_nobody_had_counts_as_the_mean():
    model = SMMT(size=0, categories=(0, 0, 2, 6), attention="dense", **SMALL)
    training = np.array([[60, 1, 0, 2], [80, 1, 1, 2], [NAN, NAN, NAN, NAN]])
    model.get_layer("clinical_scaling").adapt(training)
    before = given(model, *training)
    fill_unlearned_tokens(model, {"clinical": training}, skips_absent=True)
    usual, *others = given(model, [70, 1, 0, 2], [70, 1, 0, 5], [70, 1, 0, NAN], [NAN, 1, 0, 2])
    np.testing.assert_allclose(others, [usual] * 3, atol=1e-6)
    np.testing.assert_array_equal(given(model, *training), before)
