import keras
import numpy as np
import pytest

from keras_ad.layers import GlobalFilter
from keras_ad.models import ADDFformer, load
from keras_ad.models.size import measure_size


@pytest.mark.parametrize("side", [1, 3, 14])
def test_the_global_filter_is_numpys_fft(side):
    tokens = np.random.default_rng(side).normal(size=(2, side * side, 5)).astype("float32")
    layer = GlobalFilter(dtype="float32")
    filtered = layer(tokens)
    weights = (layer.real.numpy() + 1j * layer.imaginary.numpy()).reshape(side, side // 2 + 1, 5)
    spectrum = np.fft.rfft2(tokens.reshape(2, side, side, 5), axes=(1, 2))
    expected = np.fft.irfft2(spectrum * weights, (side, side), axes=(1, 2))
    np.testing.assert_allclose(filtered, expected.reshape(tokens.shape), atol=1e-6)


def test_a_small_one_saves_and_loads(tmp_path):
    keras.config.set_dtype_policy("float32")
    sizes = {"width": 8, "heads": 2, "mlp_width": 8, "filter_width": 4}
    model = ADDFformer(size=32, depth=1, filter_blocks=1, fusion_blocks=1, **sizes)
    assert model.get_layer("feature_map").output.shape == (None, 2, 2, 16)
    slices = {"mri": np.random.default_rng(0).random((2, 32, 32, 1), "float32")}
    model.save(tmp_path / "m.keras")
    np.testing.assert_array_equal(load(tmp_path / "m.keras")(slices), model(slices))


@pytest.mark.smoke
def test_the_full_size_has_392_tokens_and_filters_of_14_by_8():
    model = ADDFformer()
    assert model.get_layer("both_branches").output.shape == (None, 392, 768)
    assert model.get_layer("frequency_block_19_filter").real.shape == (14 * 8, 512)
    # The published hybrid ViT-B has 98 M and GFNet-B 43 M, with heads; each fusion block has 7 M.
    assert measure_size(model).parameters == pytest.approx(98e6 + 43e6 + 2 * 7e6, rel=0.04)
