import keras
import pytest
from keras import layers, ops

from keras_ad.models import MultiROITransformer
from keras_ad.models.size import Size, measure_size


def size_of(function, shape):
    inputs = keras.Input(shape)
    return measure_size(keras.Model(inputs, function(inputs)))


@pytest.mark.parametrize(
    ("layer", "parameters", "multiply_adds"),
    [
        (layers.Dense(5), 4 * 5 + 5, 64 * 4 * 5),
        (layers.EinsumDense("...c,cd->...d", 5), 4 * 5, 64 * 4 * 5),
        (layers.Conv2D(6, 3, strides=2), 9 * 4 * 6 + 6, 9 * 9 * 4 * 6),
        (layers.Conv2D(6, 3, groups=2), 9 * 2 * 6 + 6, 36 * 9 * 2 * 6),
        (layers.DepthwiseConv2D(3, depth_multiplier=2), 9 * 8 + 8, 36 * 9 * 8),
        (layers.SeparableConv2D(6, 3), 9 * 4 + 4 * 6 + 6, 36 * (9 * 4 + 4 * 6)),
        (layers.Conv2DTranspose(6, 2, strides=2), 4 * 4 * 6 + 6, 64 * 4 * 4 * 6),
        (layers.BatchNormalization(), 2 * 4, 0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_stock_layers_match_their_formulas(layer, parameters, multiply_adds):
    assert size_of(layer, (8, 8, 4)) == Size(parameters, multiply_adds, 0)


def test_the_two_attention_products_are_counted_apart():
    size = size_of(lambda tokens: layers.MultiHeadAttention(2, 4)(tokens, tokens), (5, 8))
    assert size == Size(4 * (64 + 8), 4 * 5 * 64, 2 * 5 * 5 * 8)


def test_a_shared_layer_has_its_weights_once_and_works_twice():
    dense = layers.Dense(4, use_bias=False)
    assert size_of(lambda x: dense(dense(x)), (4,)) == Size(16, 32, 0)


def test_frozen_weights_count_and_stay_frozen():
    frozen = keras.Sequential([layers.Dense(3), layers.BatchNormalization()])
    frozen.build((None, 4))
    frozen.trainable = False
    assert size_of(frozen, (4,)) == Size(15 + 6, 12, 0)
    assert not frozen.trainable_weights


def test_a_result_that_is_dropped_costs_nothing():
    class Wasteful(layers.Dense):
        def call(self, x):
            ops.matmul(x, self.kernel)
            return super().call(x)

    assert size_of(Wasteful(3), (4,)).multiply_adds == 12


def test_tiled_attention_is_counted_through_its_loop():
    model = MultiROITransformer(depth=1)
    tokens, width = 2320, 128
    tubelets, block = 6 * 384 * 64 * width, tokens * (4 * width * width + 2 * width * 256)
    head = tokens * width + 256 * 128 + 128 * 64 + 64 * 2
    assert measure_size(model) == Size(
        parameters=model.count_params() - 2 * 15,
        multiply_adds=tubelets + block + head,
        attention_multiply_adds=2 * tokens * tokens * width + tokens * width,
    )


def test_an_input_of_no_fixed_size_is_refused():
    with pytest.raises(ValueError, match="fixed size"):
        size_of(layers.Conv2D(2, 3), (None, None, 1))
