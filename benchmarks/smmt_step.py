"""One training step and one prediction of SMMT at the paper's size, beside the dense 3MT."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import peers
from measuring import Bench
from table import Row
from training_step import beside, race

PARAMETERS = 10_797_858


def ours(batch: peers.Batch, labels: np.ndarray, precision: Any, name: str = "smmt") -> peers.Steps:
    import keras_ad

    keras_ad.configure(name, precision=precision)
    from keras_ad.layers import FusedAdamW

    model = keras_ad.models.BY_NAME[name]()
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == PARAMETERS
    optimizer = FusedAdamW(1e-3, weight_decay=0.0)
    return peers.keras_steps(model, optimizer, with_codes(batch), labels)


def pytorch(batch: peers.Batch, labels: np.ndarray, precision: str) -> peers.Steps:
    from smmt_peer import ThreeMT

    network, batch = ThreeMT(), with_codes(batch)
    assert sum(weight.numel() for weight in network.parameters()) == PARAMETERS
    inputs = [batch["mri"], batch["clinical"]]
    return peers.pytorch_steps(network, inputs, labels, precision, weight_decay=0.0)


def with_codes(batch: peers.Batch) -> peers.Batch:
    """The last two clinical values become a sex and a genotype."""
    clinical = batch["clinical"].copy()
    clinical[:, 3:] = np.floor(clinical[:, 3:] * (2, 6))
    return batch | {"clinical": clinical}


def rows(bench: Bench) -> Iterator[Row]:
    builders = [ours, partial(ours, name="3mt"), pytorch]
    smmt, dense, peer = race(bench, builders, {"mri": (256, 256, 1), "clinical": (5,)}, batch=8)
    for network, costs in {"SMMT": smmt, "3MT": dense}.items():
        yield from beside(network, "Batch of 8, 256 pixels", costs, {"PyTorch's 3MT": peer})
