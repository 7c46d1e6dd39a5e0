"""Where the multi-ROI network's attention goes, and what shuffling an input costs it."""

from collections.abc import Iterator
from dataclasses import replace

import keras
import numpy as np

from keras_ad.data.examples import Examples
from keras_ad.layers import SelfAttention


def probe_fold(
    model: keras.Model, test: Examples, batch_size: int, shuffles: int, seed: int
) -> dict[str, np.ndarray]:
    """Arrays with a row for each scan.

    Returns:
        `probabilities`; the `pooling` weight of each token; the weight that CLS gives each token
        in the last block, as `from_cls`; and `shuffled`, the probabilities for each input in turn
        (each feature, then the MRI) and each shuffle of it.
    """
    *_, attention = (layer for layer in model.layers if isinstance(layer, SelfAttention))
    probe = keras.Model(
        model.input, [model.output, model.get_layer("pooling").output[1], attention.input]
    )

    def measure(part: dict[str, np.ndarray]) -> tuple[np.ndarray, ...]:
        probabilities, pooling, tokens = probe.predict_on_batch(part)
        heads = keras.ops.convert_to_numpy(attention.attention_weights(tokens, queries=slice(1)))
        return probabilities, pooling, heads[:, :, 0].mean(1)

    def predict(scans: Examples) -> np.ndarray:
        return np.concatenate([probe.predict_on_batch(p)[0] for p in scans.in_parts(batch_size)])

    parts = zip(*map(measure, test.in_parts(batch_size)), strict=True)
    probabilities, pooling, from_cls = map(np.concatenate, parts)
    rng = np.random.default_rng(seed)
    orders = [_derangement(len(test), rng) for _ in range(shuffles)]
    shuffled = np.array([list(map(predict, _each_shuffled(test, order))) for order in orders])
    return {
        "probabilities": probabilities,
        "pooling": pooling,
        "from_cls": from_cls,
        "shuffled": shuffled.transpose(2, 1, 0, 3),
    }


def _derangement(count: int, rng: np.random.Generator) -> np.ndarray:
    """Nobody keeps their own value, which in a small fold would hide much of an effect."""
    ring, order = rng.permutation(count), np.empty(count, int)
    order[ring] = np.roll(ring, 1)
    return order


def _each_shuffled(scans: Examples, order: np.ndarray) -> Iterator[Examples]:
    for name, values in scans.features.items():
        for column in range(values.shape[1]):
            shuffled = values.copy()
            shuffled[:, column] = values[order, column]
            yield replace(scans, features=scans.features | {name: shuffled})
    if scans.crops_file:
        yield replace(scans, crop_rows=scans.crop_rows[order])
