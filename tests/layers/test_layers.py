import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from keras_ad import layers

rng = np.random.default_rng(0)
TOKENS = rng.normal(1, 2, (2, 5, 8)).astype("float32")
VALUES = np.array([[0.1, np.nan, 0.9], [0.4, 0.5, np.nan]], "float32")


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (layers.SelfAttention(2), TOKENS),
        (layers.ClassAttention(2), TOKENS),
        (layers.PatchTokens(2, 8), TOKENS[:, :4, :, None]),
        (layers.LayerNorm(epsilon=0.1), TOKENS),
        (layers.GELU(), TOKENS),
        (layers.Linear(3), TOKENS),
        (layers.AttentionPooling([1, 4]), TOKENS),
        (layers.CropCentring(), TOKENS),
        (layers.MinMaxScaling(), VALUES),
        (layers.FeatureTokens(8), VALUES),
        (layers.TokenSequence(), [TOKENS, TOKENS[:, :2]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_layer_knows_its_shape_and_survives_saving(layer, inputs, tmp_path):
    symbols = keras.tree.map_structure(lambda array: keras.Input(array.shape[1:]), inputs)
    model = keras.Model(symbols, layer(symbols))
    model.set_weights([rng.normal(size=weight.shape) for weight in model.weights])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    outputs, again = (keras.tree.flatten(each(inputs)) for each in (model, loaded))
    for symbol, output, same in zip(model.outputs, outputs, again, strict=True):
        assert symbol.shape[1:] == output.shape[1:]
        np.testing.assert_array_equal(output, same)


@pytest.mark.parametrize(
    ("ours", "stock"),
    [
        (layers.LayerNorm(), keras.layers.LayerNormalization(epsilon=1e-6)),
        (layers.GELU(), keras.layers.Activation("gelu")),
    ],
    ids=["norm", "gelu"],
)
def test_written_gradients_equal_automatic_ones(ours, stock):
    x, results = tf.constant(TOKENS), []
    for layer in (ours, stock):
        layer(x)
        layer.set_weights([np.linspace(-1, 2, 8) for _ in layer.weights])
        with tf.GradientTape() as tape:
            tape.watch(x)
            output = layer(x)
            loss = tf.reduce_sum(tf.sin(output))
        results.append([output, *tape.gradient(loss, [x, *layer.weights])])
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_scaling_uses_the_adapted_range_and_keeps_gaps():
    scaling = layers.MinMaxScaling()
    scaling.build((None, 3))
    scaling.adapt(np.array([[60, 1, np.nan], [80, 1, np.nan], [np.nan, 1, np.nan]]))
    scaled = scaling(np.array([[70, 1, 5], [np.nan, 0, 5], [90, 1, 5]]))
    np.testing.assert_allclose(scaled, [[0.5, 0, np.nan], [np.nan, -1, np.nan], [1.5, 0, np.nan]])


def test_centring_leaves_the_adapted_crops_a_mean_of_0_and_a_spread_of_1():
    centring = layers.CropCentring()
    centring.build(TOKENS.shape)
    centring.adapt(iter(TOKENS))
    deviations = TOKENS - TOKENS.mean(0)
    np.testing.assert_allclose(centring(TOKENS), deviations / deviations.std(), atol=1e-5)


def test_a_feature_token_is_equation_2_or_the_missing_token():
    tokenizer = layers.FeatureTokens(4)
    tokenizer.build(VALUES.shape)
    w, b, missing = np.random.default_rng(0).random((3, VALUES.shape[1], 4), "float32")
    tokenizer.set_weights([w, b + w / 2, missing])  # The offset is the token at x = 0.5.
    with tf.GradientTape() as tape:
        tokens = tokenizer(VALUES)
    np.testing.assert_allclose(tokens[0, 2], 0.9 * w[2] + b[2], atol=1e-6)
    np.testing.assert_array_equal(tokens[0, 1], missing[1])
    assert np.isfinite(tape.gradient(tokens, tokenizer.weights)).all()


def test_the_sequence_is_equation_10():
    sequence = layers.TokenSequence()
    found = sequence([TOKENS, TOKENS[:, :2]])
    cls, position, modality = sequence.get_weights()
    expected = np.concatenate([cls, TOKENS[1] + modality[0], TOKENS[1, :2] + modality[1]])
    np.testing.assert_allclose(found[1], expected + position, atol=1e-6)


def test_pooling_is_a_softmax_weighted_mean():
    pooling = layers.AttentionPooling()
    pooling.build(TOKENS.shape)
    scorer = rng.normal(size=(8, 1))
    pooling.set_weights([scorer])
    pooled, weights = pooling(TOKENS)
    expected = softmax(TOKENS @ scorer, axis=1)
    np.testing.assert_allclose(weights, expected[..., 0], atol=1e-5)
    np.testing.assert_allclose(pooled, (expected * TOKENS).sum(1), atol=1e-5)


def test_groups_start_with_equal_shares_of_the_pooling():
    _, weights = layers.AttentionPooling([1, 4])(TOKENS)
    np.testing.assert_allclose(weights[0], [0.5, 0.125, 0.125, 0.125, 0.125], atol=1e-6)


def test_class_attention_is_the_first_token_of_self_attention_and_so_are_its_gradients():
    x, results = tf.constant(TOKENS), []
    for layer in (layers.ClassAttention(2), layers.SelfAttention(2)):
        layer(x)
        same = np.random.default_rng(1)
        layer.set_weights([same.normal(0, 0.3, weight.shape) for weight in layer.weights])
        with tf.GradientTape() as tape:
            tape.watch(x)
            cls = tf.reshape(layer(x), (2, -1, 8))[:, 0]
            loss = tf.reduce_sum(tf.sin(cls))
        results.append([cls, *tape.gradient(loss, [x, *layer.weights])])
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5)


def test_patch_tokens_are_a_convolution_of_the_image_in_three_channels():
    images, embedding = TOKENS[:, :4, :, None], layers.PatchTokens(2, 6)
    embedding.build(images.shape)
    embedding.set_weights([rng.normal(size=weight.shape) for weight in embedding.weights])
    kernel, bias, cls, position = embedding.get_weights()
    patches = tf.nn.conv2d(images.repeat(3, -1), kernel, 2, "VALID").numpy() + bias
    expected = np.concatenate([cls, patches[1].reshape(8, 6)]) + position
    np.testing.assert_allclose(embedding(images)[1], expected, atol=1e-5)
