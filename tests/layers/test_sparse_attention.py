import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.cluster import KMeans

from keras_ad.layers import SparseAttention
from keras_ad.layers.kmeans import ITERATIONS, cluster_count, kmeans
from keras_ad.models import MultiROITransformer
from keras_ad.models.size import measure_size

HEADS, WIDTH = 2, 16


def gaussian(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def with_background(tokens):
    """Two tokens in three are the same."""
    x = gaussian(3, tokens, WIDTH)
    x[:, np.arange(tokens) % 3 > 0] = x[0, 0]
    return x


def twins(tokens, dtype="float32"):
    """Our layer and the stock one, with the same weights."""
    rng, shape = np.random.default_rng(0), (None, tokens, WIDTH)
    ours = SparseAttention(HEADS, dtype=dtype)
    stock = keras.layers.MultiHeadAttention(HEADS, WIDTH // HEADS, dtype=dtype)
    ours.build(shape)
    stock.build(shape, shape)
    for our_weight, stock_weight in zip(ours.weights, stock.weights, strict=True):
        values = rng.normal(0, 1.5 / np.sqrt(WIDTH), our_weight.shape)
        our_weight.assign(values)
        stock_weight.assign(values.reshape(stock_weight.shape))
    return ours, stock


def together(clusters):
    return np.array(clusters)[:, :, None] == np.array(clusters)[:, None]


def output_and_gradients(layer, x, mask=None, training=True):
    x = tf.convert_to_tensor(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = layer(x, training=training) if mask is None else layer(x, x, attention_mask=mask)
        output = tf.cast(output, "float32")
        loss = tf.reduce_sum(output * gaussian(*x.shape[1:]))
    d_x, *d_weights = (tf.reshape(d, [-1]) for d in tape.gradient(loss, [x, *layer.weights]))
    # All weights together: the query's and key's can have no gradient, and so no scale.
    return [output, d_x, tf.concat(d_weights, 0)]


def assert_close(results, expected):
    for found, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=2e-5 * np.abs(wanted).max())


# Alone; one cluster; under a mask; skipping, with one tile a cluster and with several.
@pytest.mark.parametrize("tokens", [1, 3, 5, 40, 600])
@pytest.mark.filterwarnings("ignore:You are using a softmax over axis 3")
def test_outputs_and_gradients_equal_stock_attention_under_the_mask(tokens):
    ours, stock = twins(tokens)
    x = with_background(tokens)
    x[1], x[2] = gaussian(tokens, WIDTH), x[0, 0]
    expected = output_and_gradients(stock, x, together(ours.clusters(x)))
    for training in (True, False):
        assert_close(output_and_gradients(ours, x, training=training), expected)


def test_any_clusters_are_exact_in_a_graph_of_unknown_batch_size(monkeypatch):
    sizes = [
        [600],
        [0, 0, 300, 0, 0, 0, 0, 0, 300],
        [1, 1, 1, 592, 1, 1, 1, 1, 1],
        [15, 16, 17, 256, 257, 39],
    ]
    rng = np.random.default_rng(0)
    clusters = np.array([rng.permutation(np.repeat(range(len(row)), row)) for row in sizes])
    monkeypatch.setattr(SparseAttention, "kmeans", lambda *_: tf.constant(clusters, "int32"))
    (ours, stock), x = twins(600), gaussian(len(sizes), 600, WIDTH)
    compiled = tf.function(
        lambda x: output_and_gradients(ours, x),
        [tf.TensorSpec((None, 600, WIDTH))],
        autograph=False,
    )
    assert_close(compiled(x), output_and_gradients(stock, x, together(clusters)))


def test_bfloat16_is_about_as_close_to_float32_as_stock_attention_is():
    (ours, stock), (_, exact), x = twins(600, "mixed_bfloat16"), twins(600), with_background(600)
    mask = together(ours.clusters(x))
    expected = output_and_gradients(exact, x, mask)

    def errors(found):
        return np.array([tf.norm(a - b) / tf.norm(b) for a, b in zip(found, expected, strict=True)])

    stock_errors = errors(output_and_gradients(stock, x, mask))
    assert errors(output_and_gradients(ours, x)).max() < 2 * stock_errors.max()


def test_attention_weights_are_zero_between_clusters():
    (ours, stock), x = twins(40), gaussian(3, 40, WIDTH)
    mask = together(ours.clusters(x))
    _, expected = stock(x, x, attention_mask=mask, return_attention_scores=True)
    weights = ours.attention_weights(x).numpy()
    np.testing.assert_allclose(weights, expected, atol=1e-5)
    assert not weights.swapaxes(0, 1)[:, ~mask].any()
    np.testing.assert_allclose(ours.attention_weights(x, slice(1)), weights[:, :, :1], atol=1e-6)


def test_there_are_log2_clusters():
    assert list(map(cluster_count, [1, 2, 3, 4, 255, 256, 2320])) == [1, 1, 1, 2, 7, 8, 11]


def test_kmeans_equals_scikit_learn_from_the_same_start():
    batch, count = gaussian(3, 600, WIDTH) + 1, cluster_count(600)
    for points, found in zip(batch, kmeans(tf.constant(batch)), strict=True):
        centred = points - points.mean(0)
        seeds = centred[((np.arange(count) + 0.5) * 600 / count).astype(int)]
        start = (centred @ seeds.T / np.linalg.norm(seeds, axis=1)).argmax(1)
        centres = [points[start == cluster].mean(0) for cluster in range(count)]
        # Taking those means is our first iteration.
        reference = KMeans(count, init=centres, n_init=1, max_iter=ITERATIONS - 1, tol=0)
        np.testing.assert_array_equal(found, reference.fit_predict(points))


@pytest.mark.parametrize("tokens", [5, 600])
def test_identical_tokens_share_a_cluster(tokens):
    clusters = twins(tokens)[0].clusters(with_background(tokens)).numpy()
    background = clusters[:, np.arange(tokens) % 3 > 0]
    assert (background == background[:, :1]).all()


@pytest.mark.parametrize("dtype", ["float32", "mixed_bfloat16"])
def test_a_sample_gets_the_same_bits_alone_in_any_batch_and_on_every_call(dtype):
    layer, x = twins(600, dtype)[0], with_background(600)
    # Among tokens this alike, many choices of a cluster are near ties.
    x[1] = 1 + 1e-3 * gaussian(600, WIDTH)
    whole = layer(x).numpy()
    for batch in ([0], [1], [2], [2, 1], [0, 1, 2], [1, 1, 0, 2, 0, 1, 2]):
        np.testing.assert_array_equal(layer(x[batch]), whole[batch])
    x[0] = np.nan
    np.testing.assert_array_equal(layer(x)[1:], whole[1:])


def test_size_counts_equal_clusters_and_kmeans():
    tokens = keras.Input((64, WIDTH))
    size = measure_size(keras.Model(tokens, SparseAttention(HEADS)(tokens)))
    pairs, kmeans_products = 64 * 64 / 6, (1 + 2 * ITERATIONS) * 64 * 6
    assert size.attention_multiply_adds == pytest.approx(
        (2 * pairs + kmeans_products) * WIDTH, rel=0.01
    )


def test_a_sparse_multi_roi_network_trains_saves_and_exports(tmp_path):
    keras.utils.set_random_seed(0)
    model = MultiROITransformer(
        regions=1,
        region_shape=(16, 16, 16),
        clinical=0,
        volumes=0,
        width=WIDTH,
        depth=1,
        heads=HEADS,
        attention="sparse",
    )
    scans = {"mri": gaussian(3, 1, 16, 16, 16).clip(0, 1)}
    query = model.get_layer("block_1_attention").query.kernel
    untrained = query.numpy()
    model.compile("sgd", "sparse_categorical_crossentropy")
    model.train_on_batch(scans, np.array([0, 1, 0]))
    assert np.abs(query.numpy() - untrained).max() > 0
    expected = model(scans).numpy()

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", compile=False, safe_mode=True)
    assert isinstance(loaded.get_layer("block_1_attention"), SparseAttention)
    np.testing.assert_array_equal(loaded(scans), expected)

    loaded.export(tmp_path / "saved_model", verbose=False)
    np.savez(tmp_path / "case.npz", expected=expected, **scans)
    script = """
import numpy as np, tensorflow as tf
model, case = tf.saved_model.load("saved_model"), np.load("case.npz")
for size in (1, 3):
    found = model.serve({"mri": case["mri"][:size]})
    np.testing.assert_allclose(found, case["expected"][:size], atol=1e-5)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
