"""One training step and one prediction of the six-block Vi-ADiM, beside PyTorch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import peers
from measuring import Bench
from table import Row
from training_step import beside, race

SIZE, PATCH, WIDTH, HEADS, DEPTH, MLP_WIDTH, CLASSES = 224, 16, 768, 12, 6, 3072, 3
WEIGHT_DECAY = 0.01


def ours(batch: peers.Batch, labels: np.ndarray, precision: Any) -> peers.Steps:
    import keras_ad

    keras_ad.configure("vi-adim", precision=precision)
    from keras_ad.layers import FusedAdamW

    optimizer = FusedAdamW(1e-4, weight_decay=WEIGHT_DECAY)
    return peers.keras_steps(keras_ad.models.ViADiM(weights=None), optimizer, batch, labels)


def pytorch(
    batch: peers.Batch, labels: np.ndarray, precision: str, *, cls_only: bool = False
) -> peers.Steps:
    """All tokens through every block, as `transformers` does, or with our last block."""
    import torch
    from torch import nn

    class Network(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
            self.cls, self.position = (
                nn.Parameter(0.02 * torch.randn(rows, WIDTH))
                for rows in (1, 1 + (SIZE // PATCH) ** 2)
            )
            *blocks, last = (peers.pytorch_block(WIDTH, HEADS, MLP_WIDTH, 0) for _ in range(DEPTH))
            self.blocks, self.last = nn.Sequential(*blocks), last
            self.head = nn.Sequential(
                nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, CLASSES)
            )

        def forward(self, gray: torch.Tensor) -> torch.Tensor:
            colour = (2 * gray - 1).expand(-1, -1, -1, 3).permute(0, 3, 1, 2)
            x = torch.cat(
                [self.cls.expand(len(gray), 1, -1), self.patches(colour).flatten(2).mT], 1
            )
            x = self.blocks(x + self.position)
            return self.head(self.last_for_cls(x) if cls_only else self.last(x)[:, 0])

        def last_for_cls(self, x: torch.Tensor) -> torch.Tensor:
            norm, projection = self.last.qkv
            w_query, w_key, w_value = projection.weight.unflatten(0, (3, HEADS, -1))
            b_query, _, b_value = projection.bias.unflatten(0, (3, HEADS, -1))
            tokens = norm(x)
            query = torch.einsum("bw,hsw->bhs", tokens[:, 0], w_query) + b_query
            folded = torch.einsum("bhs,hsw->bhw", query * (WIDTH // HEADS) ** -0.5, w_key)
            mixed = (folded @ tokens.mT).softmax(-1) @ tokens
            heads = torch.einsum("bhw,hsw->bhs", mixed, w_value) + b_value
            cls = x[:, 0] + self.last.merge(heads.flatten(1))
            return cls + self.last.mlp(cls)

    inputs = [batch["mri"]]
    return peers.pytorch_steps(Network(), inputs, labels, precision, weight_decay=WEIGHT_DECAY)


def rows(bench: Bench) -> Iterator[Row]:
    builders = [ours, pytorch, partial(pytorch, cls_only=True)]
    own, usual, cls_only = race(bench, builders, {"mri": (SIZE, SIZE, 1)}, batch=8)
    others = {"PyTorch": usual, "PyTorch with our last block": cls_only}
    yield from beside("Vi-ADiM", f"Batch of 8, {SIZE} pixels", own, others)
