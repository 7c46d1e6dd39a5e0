"""The multi-ROI network as a researcher would write it, in stock Keras and in PyTorch.

Each contender takes a batch and returns a training step and a prediction to time. The parts at the
end serve other networks too.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Batch = dict[str, np.ndarray]
Steps = tuple[Callable[[], Any], Callable[[], Any]]

REGIONS, CROP, TUBELET, CLINICAL, VOLUMES = 6, (25, 32, 32), 4, 3, 12
WIDTH, HEADS, DEPTH, MLP_WIDTH, DROPOUT = 128, 4, 4, 256, 0.2


def token_groups(crop: Sequence[int] = CROP) -> list[int]:
    """How many tokens are CLS, image, clinical values and volumes."""
    return [1, REGIONS * math.prod(side // TUBELET for side in crop), CLINICAL, VOLUMES]


def ours(batch: Batch, labels: np.ndarray, precision: Any) -> Steps:
    import keras_ad

    keras_ad.configure("multi-roi", precision=precision)
    from keras_ad.layers import FusedAdamW

    optimizer = FusedAdamW(1e-4, weight_decay=1e-3, clipvalue=0.5)
    return keras_steps(keras_ad.models.MultiROITransformer(), optimizer, batch, labels)


def stock_keras(batch: Batch, labels: np.ndarray, precision: str) -> Steps:
    import keras

    optimizer = keras.optimizers.AdamW(1e-4, weight_decay=1e-3, clipvalue=0.5)
    return keras_steps(stock_network(precision), optimizer, batch, labels)


def stock_network(precision: str, crop: Sequence[int] = CROP) -> Any:
    """Our model's graph, with the stock layers in place of the fast ones."""
    import keras

    from keras_ad import layers, models

    keras.config.set_dtype_policy("mixed_bfloat16" if precision == "bfloat16" else precision)

    def call_stock(layer: keras.Layer, *inputs: Any, **options: Any) -> Any:
        match layer:
            case layers.SelfAttention():
                return keras.layers.MultiHeadAttention(HEADS, WIDTH // HEADS)(*inputs, *inputs)
            case layers.LayerNorm():
                return keras.layers.LayerNormalization(epsilon=1e-6)(*inputs)
            case layers.Linear():
                return keras.layers.Dense(layer.units)(*inputs)
            case layers.GELU():
                return keras.layers.Activation("gelu")(*inputs)
        return layer(*inputs, **options)

    model = models.MultiROITransformer(region_shape=crop)
    return keras.models.clone_model(
        model, clone_function=lambda layer: layer, call_function=call_stock
    )


def pytorch(batch: Batch, labels: np.ndarray, precision: str) -> Steps:
    network, inputs = pytorch_network(), in_order(batch)
    return pytorch_steps(network, inputs, labels, precision, weight_decay=1e-3, clip_value=0.5)


def in_order(batch: Batch) -> list[np.ndarray]:
    return [batch["mri"], np.concatenate([batch["clinical"], batch["volumes"]], 1)]


def pytorch_network(crop: Sequence[int] = CROP) -> Any:
    """Its feature tokens and its pooling start as ours do, so that it learns as quickly."""
    import torch
    from torch import nn

    groups = torch.tensor(token_groups(crop))
    prior = -groups.log().repeat_interleave(groups)[:, None]

    class Network(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tubelets = nn.ModuleList(
                nn.Conv3d(1, WIDTH, TUBELET, TUBELET) for _ in range(REGIONS)
            )
            features = CLINICAL + VOLUMES
            self.slope, self.offset, self.cls, self.position = (
                nn.Parameter(spread * torch.randn(rows, WIDTH))
                for rows, spread in [(features, 8), (features, 4), (1, 0.02), (len(prior), 0.02)]
            )
            blocks = (pytorch_block(WIDTH, HEADS, MLP_WIDTH, DROPOUT) for _ in range(DEPTH))
            self.blocks = nn.Sequential(*blocks, nn.LayerNorm(WIDTH, 1e-6))
            self.scorer = nn.Linear(WIDTH, 1)
            nn.init.zeros_(self.scorer.weight)
            self.head = nn.Sequential(
                *(nn.Linear(2 * WIDTH, 128), nn.ReLU(), nn.Dropout(DROPOUT)),
                *(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(DROPOUT)),
                nn.Linear(64, 2),
            )

        def forward(self, mri: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
            regions = [embed(mri[:, [r]]).flatten(2).mT for r, embed in enumerate(self.tubelets)]
            features = (values[..., None] - 0.5) * self.slope + self.offset
            x = torch.cat([self.cls.expand(len(mri), 1, -1), *regions, features], 1)
            x = self.blocks(x + self.position)
            pooled = ((self.scorer(x) + prior).softmax(1) * x).sum(1)
            return self.head(torch.cat([x[:, 0], pooled], 1))

    return Network()


def keras_steps(model: Any, optimizer: Any, batch: Batch, labels: np.ndarray) -> Steps:
    model.compile(optimizer, "sparse_categorical_crossentropy")
    return lambda: model.train_on_batch(batch, labels), lambda: model.predict_on_batch(batch)


def pytorch_block(width: int, heads: int, mlp_width: int, dropout: float) -> Any:
    """A pre-norm block with fused attention."""
    import torch
    from torch import nn
    from torch.nn import functional as F

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.qkv = nn.Sequential(nn.LayerNorm(width, 1e-6), nn.Linear(width, 3 * width))
            self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
            self.mlp = nn.Sequential(
                nn.LayerNorm(width, 1e-6),
                nn.Linear(width, mlp_width),
                nn.GELU(),
                nn.Linear(mlp_width, width),
                nn.Dropout(dropout),
            )

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            q, k, v = self.qkv(x).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            x = x + self.merge(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
            return x + self.mlp(x)

    return Block()


def pytorch_logits(network: Any, inputs: list[np.ndarray], precision: str) -> Any:
    import torch

    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
        return network(*map(torch.from_numpy, inputs)).float()


def pytorch_steps(
    network: Any,
    inputs: list[np.ndarray],
    labels: np.ndarray,
    precision: str,
    *,
    weight_decay: float,
    clip_value: float | None = None,
) -> Steps:
    import torch
    from torch import nn
    from torch.nn import functional as F

    optimizer = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=weight_decay, fused=True)

    def train() -> None:
        network.train().zero_grad()
        logits = pytorch_logits(network, inputs, precision)
        F.cross_entropy(logits, torch.from_numpy(labels)).backward()
        if clip_value:
            nn.utils.clip_grad_value_(network.parameters(), clip_value)
        optimizer.step()

    @torch.inference_mode()
    def predict() -> torch.Tensor:
        network.eval()
        return pytorch_logits(network, inputs, precision).softmax(1)

    return train, predict
