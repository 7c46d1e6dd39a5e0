from itertools import product

import keras
import numpy as np
import pytest
from scipy.special import softmax

from keras_ad.models.rivals.grouped_conv import GroupedConv
from keras_ad.models.rivals.shufflenet import interleaved
from keras_ad.models.rivals.window_attention import WindowAttention


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


def attention_token_by_token(grid, bias_table, shift):
    side, heads = len(grid), bias_table.shape[1]
    query, key, value = np.moveaxis(grid.reshape(side, side, 3, heads, -1), 2, 0)
    window = (np.arange(side) - shift) // 7
    attended = np.zeros_like(query)
    for row, column in product(range(side), repeat=2):
        rows, columns = np.nonzero(np.outer(window == window[row], window == window[column]))
        scores = (query[row, column] * key[rows, columns]).sum(-1) / np.sqrt(query.shape[-1])
        scores += bias_table.reshape(13, 13, heads)[row - rows + 6, column - columns + 6]
        attended[row, column] = (softmax(scores, axis=0)[..., None] * value[rows, columns]).sum(0)
    return attended.reshape(side, side, -1)


@pytest.mark.parametrize(
    ("side", "shifted", "shift"),
    [(14, False, 0), (14, True, 3), (8, False, 0), (8, True, 3), (13, True, 3), (4, True, 0)],
)
def test_a_token_attends_to_its_own_window(side, shifted, shift):
    grids, bias_table = noise(2, side, side, 3 * 8), noise(13 * 13, 2)
    layer = WindowAttention(2, shifted=shifted, dtype="float32")
    layer.build(grids.shape)
    layer.set_weights([bias_table])
    expected = [attention_token_by_token(grid, bias_table, shift) for grid in grids]
    np.testing.assert_allclose(layer(grids), expected, atol=1e-5)


@pytest.mark.parametrize(("side", "stride"), [(5, 1), (5, 2), (6, 2)])
def test_a_grouped_convolution_equals_one_convolution_for_each_group(side, stride):
    maps = noise(2, side, side, 12)
    layer = GroupedConv(3, stride, dtype="float32")
    result = layer(maps)
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1), (0, 0)))
    groups = zip(np.split(padded, 3, -1), np.split(layer.kernel.numpy(), 3, -1), strict=True)
    expected = np.concatenate([keras.ops.conv(x, kernel, stride) for x, kernel in groups], axis=-1)
    np.testing.assert_allclose(result, expected, atol=1e-5)
    assert layer.compute_output_shape(maps.shape) == expected.shape


def test_the_channel_shuffle_alternates_between_the_halves():
    first, second = np.arange(6, dtype="float32").reshape(2, 1, 1, 1, 3)
    assert np.ravel(interleaved(first, second)).tolist() == [0, 3, 1, 4, 2, 5]
