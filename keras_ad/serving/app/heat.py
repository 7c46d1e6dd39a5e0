"""Where a network looks in one scan. These run in the predictor's worker."""

from collections import defaultdict
from functools import lru_cache
from itertools import count
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keras_ad.data.examples import Examples
from keras_ad.serving.cases import Cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predictor import each_fold

if TYPE_CHECKING:
    import keras


class Tubelets(NamedTuple):
    by_region: dict[int, np.ndarray]
    """By its place in the layout: a value for each tubelet."""
    tubelet: tuple[int, ...]


class Evidence(NamedTuple):
    """Log-odds, averaged over the folds."""

    cells: Tubelets
    """A 2D network's slices take the place of regions."""
    encoder: float


def gradcam(examples: Examples, fold: int, label: int, model: StoredModel) -> np.ndarray:
    """`(slices, size, size)`, for one class in one fold's model."""
    with each_fold(model) as folds:
        # Here, because it brings shap, for which no probability should wait.
        from keras_ad.explanations.explainer import SliceExplainer
        from keras_ad.models.loading import load_weights

        _, network = next(folds)
        load_weights(network, model.files[fold])
        explainer = SliceExplainer(network)
        slices = examples.in_parts(1)
        return np.array([explainer.given(x).gradcam(x["mri"][0, ..., 0])[label] for x in slices])


def evidence(cases: Cases, model: StoredModel) -> Evidence:
    maps, encoders = defaultdict(list), []
    with each_fold(model) as folds:
        from keras_ad.explanations import evidence as linear

        for fold, probe in folds:
            features = _frozen_part(probe).predict_on_batch(
                {"mri": cases.examples(fold).inputs()["mri"]}
            )
            found = linear.evidence(probe, {"mri": features})
            cells = np.concatenate(found["cells"])
            for place, values in zip(
                model.description.regions(fold) or count(), cells, strict=False
            ):
                maps[place].append(values)
            encoders.append(found["encoder"].mean())
    means = {place: np.mean(each, axis=0) for place, each in maps.items()}
    return Evidence(Tubelets(means, probe.get_layer("tissue").cell), float(np.mean(encoders)))


def attention(cases: Cases, model: StoredModel) -> Tubelets:
    """The CLS token's in the last block, as a multiple of the mean over all tubelets.

    It is averaged over heads, and over the folds that use a region.
    """
    maps = defaultdict(list)
    with each_fold(model) as folds:
        for fold, network in folds:
            embedding = network.get_layer("region_1_tubelets")
            places, grid = model.description.regions(fold), embedding.output.shape[1:4]
            weights = _from_cls(network, cases.examples(fold))[1 : 1 + len(places) * prod(grid)]
            by_region = (weights / weights.mean()).reshape(-1, *grid)
            for place, values in zip(places, by_region, strict=True):
                maps[place].append(values)
    means = {place: np.mean(each, axis=0) for place, each in maps.items()}
    return Tubelets(means, tuple(embedding.kernel_size))


def _from_cls(network: "keras.Model", examples: Examples) -> np.ndarray:
    layer, to_its_input = _last_attention(network)
    tokens = to_its_input.predict_on_batch(examples.inputs())
    return np.asarray(layer.attention_weights(tokens, queries=slice(1)))[0, :, 0].mean(axis=0)


@lru_cache(maxsize=1)
def _frozen_part(probe: "keras.Model") -> "keras.Model":
    from keras_ad.explanations.evidence import frozen_part

    return frozen_part(probe)


@lru_cache(maxsize=1)
def _last_attention(network: "keras.Model") -> tuple["keras.Layer", "keras.Model"]:
    import keras

    from keras_ad.layers import SelfAttention

    *_, layer = (layer for layer in network.layers if isinstance(layer, SelfAttention))
    return layer, keras.Model(network.input, layer.input)
