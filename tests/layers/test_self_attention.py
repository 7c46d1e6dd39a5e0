import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_ad.layers import SelfAttention


def twins(tokens, heads=2, width=16, dtype="float32"):
    """Our layer and the stock one, with the same weights, and an input for them."""
    rng = np.random.default_rng(tokens)
    x = tf.constant(rng.normal(size=(3, tokens, width)), "float32")
    ours = SelfAttention(heads, dtype=dtype)
    stock = keras.layers.MultiHeadAttention(heads, width // heads, dtype=dtype)
    ours.build(x.shape)
    stock.build(x.shape, x.shape)
    for our_weight, stock_weight in zip(ours.weights, stock.weights, strict=True):
        values = rng.normal(0, 1.5 / np.sqrt(width), our_weight.shape)
        our_weight.assign(values)
        stock_weight.assign(values.reshape(stock_weight.shape))
    return ours, stock, x


def output_and_gradients(layer, call, x):
    probe = tf.random.stateless_normal(x.shape, (1, 2))
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = tf.cast(call(x), "float32")
        loss = tf.reduce_sum(output * probe)
    d_x, *d_weights = (tf.reshape(d, [-1]) for d in tape.gradient(loss, [x, *layer.weights]))
    # Each kernel with its bias: the key's bias has no gradient, and so no scale of its own.
    return [output, d_x, *(tf.concat(d_weights[at : at + 2], 0) for at in range(0, 8, 2))]


# One tile; just over one; tiles of unequal length; the paper's size.
@pytest.mark.parametrize("tokens", [2, 17, 257, 601, 2320])
@pytest.mark.parametrize("compiled", [False, True])
def test_outputs_and_gradients_equal_stock_attention(tokens, compiled):
    ours, stock, x = twins(tokens)
    measure = tf.function(output_and_gradients) if compiled else output_and_gradients
    expected = output_and_gradients(stock, lambda x: stock(x, x), x)
    for found, wanted in zip(measure(ours, ours, x), expected, strict=True):
        tolerance = 1e-4 * max(1, np.abs(wanted).max())
        np.testing.assert_allclose(np.ravel(found), np.ravel(wanted), rtol=0, atol=tolerance)


def test_bfloat16_is_about_as_close_to_float32_as_stock_attention_is():
    _, exact, x = twins(601)
    ours, stock, _ = twins(601, dtype="mixed_bfloat16")
    expected = output_and_gradients(exact, lambda x: exact(x, x), x)

    def errors(found):
        return np.array([tf.norm(a - b) / tf.norm(b) for a, b in zip(found, expected, strict=True)])

    stock_errors = errors(output_and_gradients(stock, lambda x: stock(x, x), x))
    assert errors(output_and_gradients(ours, ours, x)).max() < 2 * stock_errors.max()


def test_huge_scores_do_not_overflow():
    ours, stock, x = twins(300)
    np.testing.assert_allclose(ours(x * 20), stock(x * 20, x * 20), atol=0.05)


def test_attention_weights_equal_stock_attention():
    ours, stock, x = twins(300)
    _, expected = stock(x, x, return_attention_scores=True)
    np.testing.assert_allclose(ours.attention_weights(x), expected, atol=1e-5)
    np.testing.assert_allclose(ours.attention_weights(x, slice(1)), expected[:, :, :1], atol=1e-5)


def test_a_width_that_the_heads_cannot_share_is_refused():
    with pytest.raises(ValueError, match="multiple of 3"):
        SelfAttention(3).build((None, 5, 16))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_stays_far_below_the_square_of_the_tokens():
    script = """
import keras_ad
keras_ad.configure(precision="float32", threads=2)
import re, tensorflow as tf
from keras_ad.layers import SelfAttention
def peak(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
layer, x = SelfAttention(1), tf.ones((1, 16384, 8))
layer.build(x.shape)
before = peak()
tf.function(lambda x: tf.gradients(layer(x), x))(x)
print(peak() - before)
"""
    grown = int(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout)
    one_score_matrix = 16384**2 * 4
    assert grown < one_score_matrix / 3
