import math
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_ad.errors import InputError
from keras_ad.models import rival
from keras_ad.models.rivals.catalog import ARCHITECTURES
from keras_ad.models.size import measure_size
from keras_ad.settings.rivals import LEAST_SIZE, RIVALS

# Millions of parameters and billions of "FLOPs".
TABLE_7 = {
    "vgg16": (134.273, 15.466),
    "vgg19": (139.583, 19.628),
    "googlenet": (5.977, 1.582),
    "resnet34": (21.286, 3.678),
    "resnet50": (23.514, 4.132),
    "mobilenet-v2": (2.228, 0.326),
    "mobilenet-v3-small": (1.521, 0.061),
    "mobilenet-v3-large": (4.206, 0.233),
    "shufflenet-v2-1.0": (1.257, 0.152),
    "shufflenet-v2-2.0": (5.351, 0.596),
    "densenet121": (6.957, 2.896),
    "efficientnet-b0": (4.011, 0.412),
    "efficientnet-v2-small": (20.181, 2.897),
    "regnet": (2.317, 0.207),
    "convnext-tiny": (27.801, 4.455),
    "convnext-base": (87.513, 15.354),
    "mobilevit-small": (4.940, 1.464),
    "swin-tiny": (27.498, 4.371),
    "swin-small": (48.792, 8.544),
}
# One from keras.applications, and the two with layers of our own.
QUICK = ["mobilenet-v3-small", "regnet", "swin-tiny"]
SLOW = [name for name in TABLE_7 if name not in QUICK]
RELOAD = """
import sys
import keras, numpy as np
import keras_ad.models

for stem in sys.argv[1:]:
    model = keras.saving.load_model(f"{stem}.keras", safe_mode=True)
    np.save(f"{stem}-reloaded.npy", model({"mri": np.load(f"{stem}-slices.npy")}))
"""


def slices(size):
    return np.random.default_rng(0).random((3, size, size, 1), "float32")


def check_layers(model):
    assert list(model.input) == ["mri"]
    assert not any(isinstance(layer, keras.Model) for layer in model.layers)
    last = [(layer.name, layer.output.dtype) for layer in model.layers[-2:]]
    assert last == [("logits", "float32"), ("probabilities", "float32")]
    assert len(model.get_layer("feature_map").output.shape) == 4
    assert all(getattr(layer, "momentum", 0.9) == 0.9 for layer in model.layers)


def check_training_step(model, gray):
    probe = keras.Model(model.input, [model.get_layer("feature_map").output, model.output])
    with tf.GradientTape() as tape:
        feature_map, probabilities = probe({"mri": gray}, training=True)
        loss = tf.reduce_mean(keras.losses.categorical_crossentropy(tf.eye(3), probabilities))
    weights = model.trainable_weights
    of_map, *of_weights = tape.gradient(loss, [feature_map, *(weight.value for weight in weights)])
    assert np.isfinite(loss)
    assert np.any(of_map)
    # Batch norm over three 1x1 maps makes gradients in the millions.
    steps, length = tf.clip_by_global_norm([*map(tf.convert_to_tensor, of_weights)], 0.01)
    assert 0 < length < np.inf
    for weight, step in zip(weights, steps, strict=True):
        weight.assign_sub(step)


@pytest.mark.parametrize(
    "names",
    [pytest.param(QUICK, id="quick"), pytest.param(SLOW, id="slow", marks=pytest.mark.smoke)],
)
def test_rivals_take_a_step_and_reload_in_a_new_process(names, tmp_path):
    gray, expected = slices(LEAST_SIZE), {}
    for name in names:
        model = rival(name, size=LEAST_SIZE, weights=None)
        check_layers(model)
        check_training_step(model, gray)
        expected[name] = np.asarray(model({"mri": gray}))
        model.save(tmp_path / f"{name}.keras")
        np.save(tmp_path / f"{name}-slices.npy", gray)

    subprocess.run([sys.executable, "-c", RELOAD, *names], cwd=tmp_path, check=True)
    for name, probabilities in expected.items():
        (tmp_path / f"{name}.keras").unlink()
        reloaded = np.load(tmp_path / f"{name}-reloaded.npy")
        np.testing.assert_allclose(reloaded, probabilities, atol=1e-6, err_msg=name)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=[] if name in {"googlenet", "shufflenet-v2-1.0"} else [pytest.mark.smoke]
        )
        for name in TABLE_7
    ],
)
def test_sizes_match_table_7(name):
    model = rival(name, weights=None)
    check_layers(model)
    assert model.get_layer("feature_map").output.shape[1:3] == (7, 7)
    size = measure_size(model)
    # The paper's counts fit four operations for each batch-normalised value, and no attention.
    normalised = sum(
        math.prod(layer.output.shape[1:])
        for layer in model.layers
        if isinstance(layer, keras.layers.BatchNormalization)
    )
    parameters, flops = TABLE_7[name]
    assert size.parameters / 1e6 == pytest.approx(parameters, rel=0.001)
    assert (size.multiply_adds + 4 * normalised) / 1e9 == pytest.approx(flops, rel=0.01)
    work = size.multiply_adds + size.attention_multiply_adds
    assert RIVALS[name].multiply_adds == pytest.approx(work, abs=1e6)


@pytest.mark.smoke
@pytest.mark.parametrize("name", ["convnext-tiny", "mobilevit-small", *QUICK])
def test_mixed_precision_has_the_same_weights_and_answers(name):
    size = 72  # Halving it leaves maps with odd sides.
    exact = rival(name, size=size, weights=None)
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        mixed = rival(name, size=size, weights=None)
    finally:
        keras.config.set_dtype_policy(policy)
    mixed.set_weights(exact.get_weights())
    check_layers(mixed)
    inputs = {"mri": slices(size)}
    # An untrained network's probabilities are all near a third, so compare what comes before.
    rounded, expected = (
        np.asarray(keras.Model(model.input, model.get_layer("logits").input)(inputs), "float64")
        for model in (mixed, exact)
    )
    assert np.linalg.norm(rounded - expected) < 0.05 * np.linalg.norm(expected)


def test_the_settings_list_every_rival():
    assert list(RIVALS) == list(ARCHITECTURES) == list(TABLE_7)


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match=r"no rival 'alexnet'.*vgg16"):
        rival("alexnet", weights=None)


def test_slices_that_are_too_small_are_refused():
    with pytest.raises(InputError, match="at least 32 pixels a side, not 31"):
        rival("resnet34", size=31, weights=None)
