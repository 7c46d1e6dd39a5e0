import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from keras_ad import layers, models
from keras_ad.errors import InputError

NAN = np.nan
ENCODERS = {"size": 32, "width": 16, "cnn_widths": (4, 4, 8, 8), "head_widths": (8,)}
TINY = ENCODERS | {"heads": 2, "mlp_width": 16}
SMALL = {"size": 64, "width": 64, "cnn_widths": (16, 32, 64, 128)}
LABELS = np.array([0, 1, 0, 1, 0])
# Who lacks what, in `people`.
COMPLETE, NO_CATEGORY, NO_NUMBER, NO_IMAGE, NOTHING = range(5)


def people(size=32):
    rng = np.random.default_rng(0)
    images = rng.random((5, size, size, 1), "float32")
    images[[NO_IMAGE, NOTHING]] = NAN
    clinical = [
        [29, 0, 71, 1, 5],
        [21, NAN, 80, NAN, 6],
        [NAN, NAN, NAN, 0, NAN],
        [25, 12, 66, 0, 2],
        [NAN] * 5,
    ]
    return {"mri": images, "clinical": np.array(clinical, "float32")}


def build(name, policy="float32", **options):
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        model = models.BY_NAME[name](**options)
    finally:
        keras.config.set_dtype_policy(before)
    if "categories" not in options:
        model.get_layer("clinical_scaling").adapt(people()["clinical"])
    return model


def gradients(model, inputs):
    with tf.GradientTape() as tape:
        loss = keras.losses.sparse_categorical_crossentropy(LABELS, model(inputs, training=True))
    return [gradient.numpy() for gradient in tape.gradient(loss, model.trainable_weights)]


@pytest.fixture(scope="module", params=["smmt", "fusionnet"])
def model(request):
    return build(request.param, **(TINY if request.param == "smmt" else ENCODERS))


def test_a_prediction_is_the_same_alone_in_a_batch_and_again(model):
    inputs = people()
    together = model(inputs).numpy()
    np.testing.assert_allclose(together.sum(1), 1, atol=1e-6)
    np.testing.assert_array_equal(model(inputs), together)
    for person in (COMPLETE, NO_IMAGE):
        alone = model({name: values[[person]] for name, values in inputs.items()})
        np.testing.assert_allclose(alone[0], together[person], atol=1e-6)


@pytest.mark.parametrize(
    ("prefixes", "lacking"),
    [
        ("categorical", NO_CATEGORY),
        ("numerical", NO_NUMBER),
        (("image", "cnn", "feature_map"), NO_IMAGE),
    ],
)
def test_nothing_of_an_absent_modality_reaches_the_output(model, prefixes, lacking):
    rng, weights, before = np.random.default_rng(0), model.get_weights(), model(people()).numpy()
    for layer in model.layers:
        if layer.name.startswith(prefixes):
            layer.set_weights([rng.normal(size=weight.shape) for weight in layer.weights])
    is_same = (model(people()).numpy() == before).all(1)
    model.set_weights(weights)
    assert set(np.flatnonzero(is_same)) == {lacking, NOTHING}


def test_missing_data_leaves_every_weight_a_finite_gradient(model):
    assert all(np.isfinite(gradient).all() for gradient in gradients(model, people()))


def test_a_model_survives_saving(model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = models.load(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(people()), model(people()))


def test_the_logits_depend_on_the_feature_map(model):
    named = [model.get_layer(name).output for name in ("feature_map", "logits", "probabilities")]
    with tf.GradientTape() as tape:
        grid, logits, probabilities = keras.Model(model.input, named)(people())
    assert grid.shape == (5, 2, 2, 8)
    assert tape.gradient(logits, grid)[COMPLETE].numpy().any()
    np.testing.assert_allclose(softmax(logits, 1), probabilities, atol=1e-6)


@pytest.mark.filterwarnings("ignore:You are using a softmax")
@pytest.mark.parametrize(
    ("options", "shapes"),
    [
        ({"size": 16, "categories": ()}, {"mri": (16, 16, 1)}),
        ({"size": 0, "categories": (3,)}, {"clinical": (1,)}),
        ({"size": 0, "categories": (0,), "volumes": 2}, {"clinical": (1,), "volumes": (2,)}),
        ({"size": 0, "categories": (), "volumes": 2}, {"volumes": (2,)}),
    ],
)
def test_any_input_can_be_left_out(options, shapes):
    model = build("smmt", **TINY | options, classes=3)
    assert {name: symbol.shape[1:] for name, symbol in model.input.items()} == shapes
    inputs = {name: np.ones((2, *shape), "float32") for name, shape in shapes.items()}
    for name in inputs.keys() - {"mri"}:
        model.get_layer(f"{name}_scaling").adapt(inputs[name])
    assert np.isfinite(model(inputs)).all()
    assert model.output.shape == (None, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0, "categories": ()}, "no input"),
        ({"size": 40}, "multiple of 16"),
        ({"categories": (-1,)}, "count"),
        ({"heads": 7}, "multiple of the heads"),
        ({"masking": "tokens"}, "dimensions"),
        ({"mask_ratio": 1.1}, "from 0 to 1"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        models.SMMT(**options)


def test_3mt_is_dense_and_the_same_in_training_whoever_else_lacks_an_image():
    model, inputs = build("3mt", **TINY), people()
    assert type(model.get_layer("image_block_1_attention")) is layers.SelfAttention
    alone = model({name: values[[COMPLETE]] for name, values in inputs.items()})
    np.testing.assert_allclose(model(inputs, training=True)[COMPLETE], alone[0], atol=1e-6)


def test_with_everything_masked_training_sees_nobody():
    model = build("smmt", **TINY, mask_ratio=1.0)
    assert type(model.get_layer("image_block_1_attention")) is layers.SparseAttention
    np.testing.assert_allclose(
        model(people(), training=True) - model(people())[NOTHING], 0, 0, 1e-6
    )


@pytest.mark.parametrize(
    "options", [SMALL | {"mlp_width": 64}, pytest.param({"size": 256}, marks=pytest.mark.smoke)]
)
def test_bfloat16_gradients_agree_with_float32_ones(options):
    keras.utils.set_random_seed(0)
    precise, fast = (build("3mt", policy, **options) for policy in ("float32", "mixed_bfloat16"))
    fast.set_weights(precise.get_weights())
    found, expected = (gradients(model, people(options["size"])) for model in (fast, precise))
    for weight, ours, exact in zip(fast.trainable_weights, found, expected, strict=True):
        # The softmax cancels a key's bias, whose gradient is rounding alone.
        if not weight.path.endswith("key/bias"):
            # Rounding moves some ReLUs and maxima, which turns a gradient but keeps its length.
            length = np.linalg.norm(exact)
            assert np.linalg.norm(ours - exact) < 0.5 * length, weight.path
            assert np.linalg.norm(ours) == pytest.approx(length, rel=0.25), weight.path


@pytest.mark.smoke
@pytest.mark.parametrize("name", ["smmt", "3mt", "fusionnet"])
def test_the_papers_size_exports_without_xla(name, tmp_path):
    model, inputs = build(name), people(256)
    model.export(tmp_path, verbose=False)
    assert b"_XlaMustCompile" not in (tmp_path / "saved_model.pb").read_bytes()
    exported = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(exported.serve(inputs), model(inputs), atol=1e-4)


@pytest.mark.smoke
@pytest.mark.parametrize("name", ["smmt", "fusionnet"])
@pytest.mark.parametrize("sign", ["score", "image"])
def test_table_i_finds_a_planted_sign_in_few_people(name, sign):
    keras.utils.set_random_seed(0)
    rng, labels = np.random.default_rng(0), np.arange(288) % 2
    images = rng.normal(0.6, 0.05, (len(labels), 64, 64, 1)).astype("float32")
    inputs, options = {"mri": images}, dict(SMALL)
    if sign == "score":
        inputs["clinical"] = rng.integers((26, 0, 60, 0, 0), (31, 9, 90, 2, 6), (len(labels), 5))
        inputs["clinical"][:, 0] -= 6 * labels
    else:
        images[labels == 1, 20:28, 36:44] -= 0.3
        options["categories"] = ()
    model = build(name, **options)
    if sign == "image":
        model.get_layer("mri_scaling").adapt(images[:88])
    model.compile(keras.optimizers.Adam(1e-3), "sparse_categorical_crossentropy", jit_compile=False)
    model.fit({k: v[:88] for k, v in inputs.items()}, labels[:88], 8, epochs=15, verbose=0)
    guesses = np.argmax(model({k: v[88:] for k, v in inputs.items()}), 1)
    assert np.mean(guesses == labels[88:]) > 0.9
