import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from keras_ad import InputError
from keras_ad.explanations.explainer import SliceExplainer
from keras_ad.explanations.shapley import blurred
from keras_ad.models import ViADiM, rival
from keras_ad.training.frozen import CUT, thawed_part

SIZE, EVALUATIONS = 32, 200
# Cells of a 4x4 grid, off the diagonal and the middle: a transposed or mirrored map misses them.
PATCH, DECOY = (1, 3), (2, 0)


def tissue(rng, size=SIZE):
    return rng.uniform(0.3, 0.5, (size, size)).astype("float32")


def cells(pixels):
    side = len(pixels) // 4
    return pixels.reshape(4, side, 4, side).swapaxes(1, 2)


def planted(pixels, patch=PATCH, decoy=DECOY):
    """Level stripes mark class 1. The decoy's are upright, so a map of mere contrast fails."""
    side = len(pixels) // 4
    stripes = np.indices((side, side))[0] // (side // 8) % 2
    for cell, pattern in ((patch, stripes), (decoy, stripes.T)):
        if cell:
            cells(pixels)[cell] = pattern
    return pixels


def planted_slices(size):
    rng, labels, slices = np.random.default_rng(0), np.arange(256) % 2, []
    for label in labels:
        patch, decoy = (divmod(cell, 4) for cell in rng.choice(16, 2, replace=False))
        slices.append(planted(tissue(rng, size), label and patch, rng.integers(2) and decoy))
    return {"mri": np.array(slices)[..., None]}, labels


def tiny_network():
    image = keras.Input((SIZE, SIZE, 1), name="mri")
    x = keras.layers.Conv2D(16, 3, padding="same", activation="relu")(image - 0.4)
    x = keras.layers.MaxPooling2D(2, name="feature_map")(x)
    logits = keras.layers.Dense(2, name="logits")(keras.layers.GlobalAveragePooling2D()(x))
    return keras.Model({"mri": image}, keras.layers.Softmax()(logits))


def assert_both_find_the_patch(maps):
    assert maps.logits[1] - maps.logits[0] > 1
    for values in maps.of_output(1):
        by_cell = cells(values).mean((2, 3))
        assert divmod(by_cell.argmax(), 4) == PATCH
        assert by_cell[PATCH] > 2 * max(by_cell[DECOY], np.median(np.abs(by_cell)))
    assert cells(maps.shap[0])[PATCH].sum() < 0


@pytest.fixture(scope="module")
def trained():
    keras.utils.set_random_seed(0)
    model = tiny_network()
    model.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy")
    model.fit(*planted_slices(SIZE), epochs=10, verbose=0)
    return model


@pytest.fixture(scope="module")
def explainer(trained):
    return SliceExplainer(trained)


@pytest.fixture(scope="module")
def maps(explainer):
    return explainer.explain(planted(tissue(np.random.default_rng(1))), EVALUATIONS)


def by_the_formula(model, pixels, output):
    """Grad-CAM++, with each channel's alphas scaled to sum to 1 as tf-keras-vis does."""
    outputs = [model.get_layer(name).output for name in ("feature_map", "logits")]
    image = tf.constant(pixels[None, ..., None])
    with tf.GradientTape() as tape:
        features, logits = keras.Model(model.input, outputs)({"mri": image})
        logit = logits[0, output]
    gradient, features = np.float64(tape.gradient(logit, features)[0]), np.float64(features[0])
    alphas = 1 / (2 + gradient * features.sum((0, 1)))
    weights = (alphas / alphas.sum((0, 1)) * gradient.clip(0)).sum((0, 1))
    coarse = Image.fromarray(np.float32(features @ weights).clip(0))
    fine = np.asarray(coarse.resize(pixels.shape, Image.Resampling.BILINEAR))
    return fine / (fine.max() or 1)


def test_both_maps_find_the_patch(maps):
    assert_both_find_the_patch(maps)


@pytest.mark.smoke
def test_both_maps_find_the_patch_in_the_pretrained_vi_adim():
    """Pretrained, because Grad-CAM++ often misses it in a ViT that learned from random weights."""
    keras.utils.set_random_seed(0)
    try:
        model = ViADiM(classes=2, size=64, frozen_blocks=5)
    except InputError as error:
        pytest.skip(error.problems[0])
    slices, labels = planted_slices(64)
    frozen = keras.Model(model.input, model.get_layer(CUT).output).predict(slices, verbose=0)
    last_block = thawed_part(model)
    last_block.compile(keras.optimizers.Adam(1e-4), "sparse_categorical_crossentropy")
    last_block.fit({"mri": frozen}, labels, epochs=8, verbose=0)
    pixels = planted(tissue(np.random.default_rng(1), 64))
    assert_both_find_the_patch(SliceExplainer(model).explain(pixels, EVALUATIONS))


def test_deleting_the_patch_costs_more_than_deleting_elsewhere(maps):
    top, random = maps.deletion[:, 1].T
    assert (top > 2 * np.abs(random)).all()


def test_both_maps_change_with_random_weights(maps):
    keras.utils.set_random_seed(1)
    untrained = SliceExplainer(tiny_network()).explain(maps.pixels, EVALUATIONS)
    for before, after in zip(maps.of_output(1), untrained.of_output(1), strict=True):
        assert np.linalg.norm(before - after) > 0.5 * np.linalg.norm(before)


def test_shap_values_sum_to_the_change_in_the_logits(trained, explainer):
    rng, evaluated = np.random.default_rng(2), []
    to_logits = keras.Model(trained.input, trained.get_layer("logits").output)
    # One after another, since a masker that is used again can keep an earlier slice's blur.
    for pixels in (planted(tissue(rng)), planted(2 * tissue(rng))):
        whole, masked = to_logits({"mri": np.stack([pixels, blurred(pixels)])[..., None]}).numpy()
        values = explainer.shap(pixels, 40, evaluated.append)
        assert np.abs(whole - masked).min() > 0.01
        np.testing.assert_allclose(values.sum((1, 2), float), whole - masked, atol=1e-4)
    assert sum(evaluated) == 2 * 40


def test_the_same_slice_gives_the_same_result(explainer, maps):
    np.testing.assert_equal(vars(explainer.explain(maps.pixels, EVALUATIONS)), vars(maps))


def test_a_vits_gradcam_is_that_of_its_feature_map():
    keras.utils.set_random_seed(0)
    model = ViADiM(size=SIZE, patch=8, depth=2, width=16, heads=2, mlp_width=32, weights=None)
    pixels = planted(tissue(np.random.default_rng(0)))
    found = SliceExplainer(model).gradcam(pixels)
    assert found.max() == 1
    for output, values in enumerate(found):
        np.testing.assert_allclose(values, by_the_formula(model, pixels, output), atol=1e-3)


def test_gradcam_survives_a_huge_logit(trained, maps):
    sure = tiny_network()
    sure.set_weights(trained.get_weights())
    sure.get_layer("logits").bias.assign([0, 200])
    np.testing.assert_allclose(SliceExplainer(sure).gradcam(maps.pixels), maps.gradcam, atol=1e-5)


def test_a_convolutional_rival():
    keras.utils.set_random_seed(0)
    model, pixels = rival("resnet34", size=96, weights=None), tissue(np.random.default_rng(0), 96)
    explainer = SliceExplainer(model)
    for output, values in enumerate(explainer.gradcam(planted(pixels))):
        np.testing.assert_allclose(values, by_the_formula(model, pixels, output), atol=1e-3)
    (whole,), (masked,) = (explainer.logits(each[None]) for each in (pixels, blurred(pixels)))
    np.testing.assert_allclose(explainer.shap(pixels, 12).sum((1, 2)), whole - masked, atol=1e-3)


def test_a_slice_of_another_size_is_refused(explainer):
    with pytest.raises(ValueError, match=r"shape \(32, 32\), not \(32, 32, 1\)"):
        explainer.gradcam(np.zeros((32, 32, 1)))
