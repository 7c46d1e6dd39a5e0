import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_ad.errors import InputError
from keras_ad.evaluation.vit_counts import paper_counts
from keras_ad.models.size import measure_size
from keras_ad.models.vi_adim import ViADiM, copy_weights
from keras_ad.settings.study import load_settings
from keras_ad.settings.training import Network

TINY = {"size": 32, "patch": 8, "width": 16, "mlp_width": 24, "depth": 2}
SLICES = {"mri": np.random.default_rng(0).random((4, 32, 32, 1), "float32")}
LABELS = np.array([0, 1, 2, 0])


def tiny(policy="float32", **changes):
    keras.config.set_dtype_policy(policy)
    try:
        return ViADiM(**TINY | {"heads": 2, "weights": None} | changes)
    finally:
        keras.config.set_dtype_policy("float32")


def up_to(model, name):
    return keras.Model(model.input, model.get_layer(name).output)


@pytest.mark.parametrize(
    ("depth", "millions", "billions"),
    [
        (4, 29.537, 5.699),
        (5, 36.624, 7.095),
        (6, 43.712, 8.490),
        (8, 57.888, 11.281),
        (9, 64.976, 12.677),
        (10, 72.064, 14.072),
        (11, 79.152, 15.468),
        (12, 85.649, 16.863),
    ],
)
def test_the_papers_count_gives_tables_3_and_4(depth, millions, billions):
    changes = {"model": "vit-base", "network.depth": depth, "network.pre_logits": depth < 12}
    size = paper_counts(load_settings(changes=changes).network, size=224, classes=3)
    assert round(size.parameters / 1e6, 3) == millions
    assert round(size.multiply_adds / 1e9, 3) == billions


@pytest.mark.parametrize("pre_logits", [True, False])
def test_the_graph_has_the_papers_weights_and_does_one_block_for_cls_alone(pre_logits):
    size = measure_size(tiny(pre_logits=pre_logits, frozen_blocks=1))
    tokens, width, block = 17, 16, 4 * 16 * 16 + 2 * 16 * 24
    network = Network(patch=8, width=width, mlp_width=24, depth=2, pre_logits=pre_logits)
    counted = paper_counts(network, size=32, classes=3).parameters
    assert size.parameters == counted + (1 + tokens) * width
    head = pre_logits * width * width + width * 3
    assert size.multiply_adds == 16 * 64 * width + tokens * block + block + head
    assert size.attention_multiply_adds == 2 * tokens * tokens * width + 2 * 2 * tokens * width


def test_the_feature_map_is_a_grid_on_the_way_to_float32_logits():
    model = tiny("mixed_bfloat16")
    assert [layer.name for layer in model.layers[-2:]] == ["logits", "probabilities"]
    names = ["block_2_attention_norm", "feature_map", "logits", "probabilities"]
    probe = keras.Model(model.input, [model.get_layer(name).output for name in names])
    with tf.GradientTape() as tape:
        normed, grid, logits, probabilities = probe(SLICES)
    assert logits.dtype == probabilities.dtype == tf.float32
    np.testing.assert_array_equal(grid[:, 1, 2], normed[:, 1 + 4 + 2])
    np.testing.assert_allclose(probabilities, tf.nn.softmax(logits), atol=1e-6)
    assert np.abs(tape.gradient(logits, grid)).sum(-1).all()


def test_a_trained_model_loads_in_safe_mode_with_its_frozen_part_unchanged(tmp_path):
    model = tiny(depth=3, frozen_blocks=1)
    before = model.get_weights()
    model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
    model.train_on_batch(SLICES, LABELS)
    for weight, old in zip(model.weights, before, strict=True):
        if not weight.path.endswith("key/bias"):  # It has no effect, and so no gradient.
            frozen = weight.path.startswith(("embedding", "block_1"))
            assert np.array_equal(weight, old) == frozen, weight.path
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    np.testing.assert_allclose(loaded.predict(SLICES, 3, verbose=0), model(SLICES), atol=1e-6)


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
@pytest.mark.parametrize("frozen_blocks", [0, 1, 2])
def test_the_graph_can_be_cut_where_the_frozen_part_ends(frozen_blocks, policy):
    model = tiny(policy, depth=3, frozen_blocks=frozen_blocks)
    cut = model.get_layer("frozen_output").output
    frozen, rest = keras.Model(model.input, cut), keras.Model(cut, model.output)
    assert not frozen.trainable_weights
    assert not rest.non_trainable_weights
    assert len(frozen.weights) == (frozen_blocks and 4 + 16 * frozen_blocks)
    np.testing.assert_array_equal(rest(np.asarray(frozen(SLICES))), model(SLICES))


def test_a_shallower_copy_computes_the_first_blocks_and_the_same_head():
    deep, shallow = tiny(depth=3), tiny(frozen_blocks=1)
    rng = np.random.default_rng(0)
    deep.set_weights([rng.normal(0, 0.3, weight.shape) for weight in deep.weights])
    copy_weights(deep, shallow)
    x = up_to(deep, "block_2_mlp_residual")(SLICES)[:, 0]
    for name in ("final_norm", "pre_logits", "logits", "probabilities"):
        x = deep.get_layer(name)(x)
    np.testing.assert_allclose(shallow(SLICES), x, atol=1e-6)


@pytest.mark.parametrize("change", [{"depth": 3}, {"classes": 2}, {"heads": 4}])
def test_a_copy_that_does_not_fit_is_refused_and_changes_nothing(change):
    target = tiny(**change)
    before = target.get_weights()
    with pytest.raises(ValueError, match="no layer"):
        copy_weights(tiny(), target)
    assert all(map(np.array_equal, before, target.get_weights()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": 30}, "multiple of the patch"),
        ({"heads": 3}, "multiple of the heads"),
        ({"frozen_blocks": 2}, "below the depth"),
        ({"frozen_blocks": -1}, "at least 0"),
    ],
)
def test_an_impossible_network_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        tiny(**change)


def test_every_gradient_survives_bfloat16():
    exact, rounded = tiny(size=160), tiny("mixed_bfloat16", size=160)
    rounded.set_weights(exact.get_weights())
    slices = {"mri": np.random.default_rng(0).random((4, 160, 160, 1), "float32")}

    def gradients(model):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(slices)[:, 0])
        return tape.gradient(loss, {w.path: w for w in model.weights if "key/bias" not in w.path})

    found = gradients(rounded)
    for path, gradient in gradients(exact).items():
        assert tf.norm(found[path] - gradient) <= 0.1 * tf.norm(gradient), path
