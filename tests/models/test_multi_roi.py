from itertools import product

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_ad.models import MultiROITransformer

SMALL = {"region_shape": (9, 16, 16), "width": 8, "depth": 1, "heads": 2, "mlp_width": 8}


def inputs_for(model, people):
    rng = np.random.default_rng(0)
    return {name: rng.random((people, *x.shape[1:]), "float32") for name, x in model.input.items()}


def test_the_default_is_the_papers_size():
    model = MultiROITransformer()
    assert model.get_layer("sequence").output.shape == (None, 2320, 128)
    block = 4 * (128 * 128 + 128) + (128 * 256 + 256) + (256 * 128 + 128) + 4 * 128
    tokens = 6 * (64 * 128 + 128) + 15 * 3 * 128 + (1 + 2320 + 3) * 128
    head = 2 * 128 + 128 + (256 * 128 + 128) + (128 * 64 + 64) + (64 * 2 + 2)
    assert sum(np.prod(w.shape) for w in model.trainable_weights) == tokens + 4 * block + head


@pytest.mark.parametrize(("regions", "clinical", "volumes"), [*product((0, 2), (0, 3), (0, 5))][1:])
def test_any_subset_of_inputs(regions, clinical, volumes):
    model = MultiROITransformer(
        regions=regions, clinical=clinical, volumes=volumes, classes=3, **SMALL
    )
    assert model.get_layer("sequence").output.shape[1] == 1 + regions * 32 + clinical + volumes
    probabilities = np.asarray(model(inputs_for(model, 4)))
    assert probabilities.shape == (4, 3)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-6)


def test_no_input_is_refused():
    with pytest.raises(ValueError, match="no input"):
        MultiROITransformer(regions=0, clinical=0, volumes=0)


def test_a_trained_model_loads_in_safe_mode_and_ignores_the_rest_of_its_batch(tmp_path):
    model = MultiROITransformer(regions=9, **SMALL)  # Enough tokens for the tiled path.
    inputs = inputs_for(model, 5)
    inputs["volumes"][0] = inputs["clinical"][1, 2] = np.nan
    model.compile(keras.optimizers.AdamW(0.05), "sparse_categorical_crossentropy")
    assert np.isfinite(model.train_on_batch(inputs, np.arange(5) % 2))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    expected = np.asarray(model(inputs))
    assert np.ptp(expected[:, 0]) > 1e-4
    np.testing.assert_allclose(loaded.predict(inputs, batch_size=2, verbose=0), expected, atol=1e-6)


def test_attention_can_be_read_from_the_model():
    model = MultiROITransformer(regions=1, **SMALL)
    attention = model.get_layer("block_1_attention")
    probe = keras.Model(model.input, [attention.input, model.get_layer("pooling").output[1]])
    tokens, pooling = probe(inputs_for(model, 2))
    from_cls = attention.attention_weights(tokens, queries=slice(1))
    assert (pooling.shape, from_cls.shape) == ((2, 48), (2, 2, 1, 48))
    np.testing.assert_allclose(np.sum(from_cls, -1), 1, atol=1e-6)


def test_every_gradient_survives_bfloat16():
    def gradients(policy):
        keras.utils.set_random_seed(0)
        keras.config.set_dtype_policy(policy)
        try:
            model = MultiROITransformer(regions=2, width=32, depth=1, mlp_width=32)
        finally:
            keras.config.set_dtype_policy("float32")
        # Up to the head, whose ReLUs would turn rounding into jumps.
        encoder = keras.Model(model.input, model.get_layer("cls_and_pooled").output)
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(encoder(inputs_for(model, 6)) * np.linspace(-1, 2, 64))
        weights = {w.path: w for w in encoder.trainable_weights}
        return tape.gradient(loss, weights)

    exact, rounded = gradients("float32"), gradients("mixed_bfloat16")
    del exact["block_1_attention/key/bias"]  # It has no effect, and so no gradient.
    for path, gradient in exact.items():
        assert tf.norm(rounded[path] - gradient) <= 0.1 * tf.norm(gradient), path
