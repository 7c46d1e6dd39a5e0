"""From the folds' measurements to the importance of each feature and region. No Keras here."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_ad.data.plan import Plan
from keras_ad.evaluation.metrics import scores

Probe = Mapping[str, np.ndarray]

SMALLEST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Importance:
    inputs: pd.DataFrame
    """For each `fold` and `input`: its `modality`, `pooling` weight, the weight at the `start` of
    training, and the `auc_lost` and `loss_gained` by shuffling it."""
    regions: pd.DataFrame
    """For each `fold`, `subject` and `region`: its `share` of CLS's attention, and the `mmse`."""
    maps: dict[str, np.ndarray]
    """For each region, the attention on each tubelet as a multiple of the mean over all regions."""

    @classmethod
    def of(cls, plan: Plan, probes: Mapping[int, Probe]) -> Self:
        inputs, regions, maps = [], [], defaultdict(list)
        for fold, probe in probes.items():
            inputs += [{"fold": fold} | row for row in _inputs(plan, fold, probe)]
            scans = (
                plan.members(fold, "test").reindex(columns=["subject", "mmse"]).assign(fold=fold)
            )
            names, grid = plan.regions(fold), plan.settings.tubelet_grid
            tubelets = probe["from_cls"][:, 1 : 1 + len(names) * math.prod(grid)]
            by_region = tubelets.reshape(len(scans), len(names), *grid).swapaxes(0, 1)
            for name, weights in zip(names, by_region, strict=True):
                regions.append(scans.assign(region=name, share=weights.sum((1, 2, 3), float)))
                maps[name].append(weights.mean(0) / tubelets.mean())
        people = pd.DataFrame()
        if regions:
            keys = ["fold", "subject", "region"]
            people = pd.concat(regions).groupby(keys, as_index=False, sort=False).mean()
        mean_maps = {name: np.mean(each, axis=0) for name, each in maps.items()}
        return cls(pd.DataFrame(inputs), people, mean_maps)


def _inputs(plan: Plan, fold: int, probe: Probe) -> Iterator[dict[str, Any]]:
    labels = plan.examples(fold, "test").labels
    features = [(name, modality) for modality, table in plan.features.items() for name in table]
    weights = probe["pooling"].mean(0, float)
    first_feature = len(weights) - len(features)
    tokens = {name: weights[[first_feature + place]] for place, name in enumerate(features)}
    sizes = {modality: table.shape[1] for modality, table in plan.features.items()}
    if plan.crops:
        tokens["mri", "mri"], sizes["mri"] = weights[1:first_feature], first_feature - 1

    for place, ((name, modality), own) in enumerate(tokens.items()):
        by_modality = plan.settings.network.pooling_prior == "modality"
        rivals = (1 + len(sizes)) * sizes[modality] if by_modality else len(weights)
        true, shuffled = probe["probabilities"], probe["shuffled"][:, place].swapaxes(0, 1)
        yield {
            "input": name,
            "modality": modality,
            "pooling": own.sum(),
            "start": len(own) / rivals,
            "auc_lost": scores(labels, true)["auc"] - scores(labels, shuffled)["auc"].mean(),
            "loss_gained": _loss(labels, shuffled) - _loss(labels, true),
        }


def _loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    of_label = probabilities[..., np.arange(len(labels)), labels]
    return float(-np.log(of_label.clip(SMALLEST_PROBABILITY)).mean())
