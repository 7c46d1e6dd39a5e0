import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_ad import layers
from keras_ad.layers.group_norm import EPSILON, LEAST_FUSED_VALUES, group_norm_relu

rng = np.random.default_rng(0)


def with_gradients(function, *tensors, weights=()):
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        output = tf.cast(function(*tensors), "float32")
        loss = tf.reduce_sum(tf.sin(output))
    results = [output, *tape.gradient(loss, [*tensors, *weights])]
    return [tf.cast(result, "float32").numpy() for result in results]


def normal(*shape):
    return tf.constant(rng.normal(size=shape), "float32")


@pytest.mark.parametrize(("width", "groups"), [(16, 8), (6, 2)])
def test_a_conv_block_is_the_stock_layers_and_so_are_its_gradients(width, groups):
    images, ours = normal(2, 6, 4, 3) + 1, layers.ConvBlock(width)
    stock = keras.Sequential(
        [
            keras.layers.Conv2D(width, 3, padding="same", use_bias=False),
            keras.layers.MaxPooling2D(),
            keras.layers.GroupNormalization(groups, epsilon=EPSILON),
            keras.layers.ReLU(),
        ]
    )
    weights = [normal(3, 3, 3, width), normal(width), normal(width)]
    results = []
    for block in (ours, stock):
        block.build(images.shape)
        block.set_weights(weights)
        results.append(with_gradients(block, images, weights=block.weights))
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=5e-5)


def test_the_compiled_group_norm_differs_from_the_plain_one_by_rounding_alone():
    cells = tf.cast(normal(2, LEAST_FUSED_VALUES // 8, 8) + 3, "bfloat16")
    gamma, beta = normal(8), normal(8)
    found, expected = (
        with_gradients(lambda *tensors: group_norm_relu(*tensors, groups=2), x, gamma, beta)
        for x in (cells, tf.cast(cells, "float32"))
    )
    for ours, precise in zip(found, expected, strict=True):
        assert np.linalg.norm(ours - precise) < 0.02 * np.linalg.norm(precise)


def test_cross_attention_is_multi_head_attention_from_one_query():
    query, tokens = normal(2, 8), normal(2, 5, 8)
    ours, stock = layers.CrossAttention(2), keras.layers.MultiHeadAttention(2, 4)
    ours([query, tokens])
    stock(query[:, None], tokens)
    stock.set_weights([0.3 * normal(*weight.shape) for weight in stock.weights])
    pairs = zip(stock.get_weights(), ours.weights, strict=True)
    ours.set_weights([theirs.reshape(weight.shape) for theirs, weight in pairs])
    found = with_gradients(lambda q, t: ours([q, t]), query, tokens, weights=ours.weights)
    expected = with_gradients(
        lambda q, t: stock(q[:, None], t), query, tokens, weights=stock.weights
    )
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a.ravel(), b.ravel(), atol=2e-5)


def test_each_category_has_its_own_rows_and_any_other_code_is_missing():
    embedding = layers.CategoryTokens([2, 3], 1)
    embedding.build((None, 2))
    embedding.set_weights([np.array([[10], [11], [-1], [20], [21], [22], [-2]])])
    codes = np.array([[0, 2], [1, np.nan], [2, 0], [-1, 0.5], [np.nan, np.inf]], "float32")
    tokens, is_present = embedding(codes)
    np.testing.assert_array_equal(
        tokens[..., 0], [[10, 22], [11, -2], [-1, 20], [-1, -2], [-1, -2]]
    )
    np.testing.assert_array_equal(is_present, [True, True, True, False, False])


def test_codes_are_not_scaled_and_stay_missing_if_no_training_person_had_one():
    scaling = layers.MinMaxScaling(unscaled=[1, 2])
    scaling.build((None, 3))
    scaling.adapt(np.array([[60, 2, np.nan], [80, 5, np.nan]]))
    np.testing.assert_array_equal(scaling(np.array([[70, 3, 1]])), [[0.5, 3, np.nan]])


def test_centring_learns_nothing_from_a_missing_image():
    centring, missing = layers.CropCentring(), np.full(2, np.nan)
    centring.build((None, 2))
    centring.adapt([missing])
    np.testing.assert_array_equal(centring(np.array([[1.0, 4]])), [[1, 4]])
    centring.adapt([np.array([1, 4]), missing, np.array([3, 2])])
    np.testing.assert_array_equal(centring(np.array([[1, 4], missing])), [[-1, 1], missing])


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("ratio", [0, 0.3, 1])
def test_masking_is_equation_4_in_training_alone(ratio, whole):
    inputs = [np.full((4000, 32), 2, "float32"), np.arange(4000) > 0]
    mask = layers.ModalityMask(ratio, whole)
    np.testing.assert_array_equal(mask(inputs), inputs[0] * inputs[1][:, None])
    masked = mask(inputs, training=True).numpy()
    assert not masked[0].any()
    assert set(np.unique(masked)) <= {0, 2}
    assert np.mean(masked[1:] == 0) == pytest.approx(ratio, abs=0.04 if 0 < ratio < 1 else 0)
    if 0 < ratio < 1:
        assert (masked == masked[:, :1]).all() == whole
        assert (masked != mask(inputs, training=True).numpy()).any()
