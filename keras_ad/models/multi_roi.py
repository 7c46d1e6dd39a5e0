"""The multi-ROI multimodal 3D vision transformer."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from keras_ad.layers import (
    AttentionPooling,
    CropCentring,
    FeatureTokens,
    LayerNorm,
    MinMaxScaling,
    TokenSequence,
)
from keras_ad.layers.tensors import Tensor
from keras_ad.layers.transformer import transformer_block
from keras_ad.settings.training import Attention, Network, PoolingPrior

PAPER = Network()


def MultiROITransformer(
    *,
    regions: int = 6,
    region_shape: Sequence[int] = (25, 32, 32),
    clinical: int = 3,
    volumes: int = 12,
    classes: int = 2,
    tubelet: Sequence[int] = PAPER.tubelet,
    width: int = PAPER.width,
    depth: int = PAPER.depth,
    heads: int = PAPER.heads,
    mlp_width: int = PAPER.mlp_width,
    head_widths: Sequence[int] = PAPER.head_widths,
    dropout: float = PAPER.dropout,
    pooling_prior: PoolingPrior = PAPER.pooling_prior,
    centre_crops: bool | None = PAPER.centre_crops,
    attention: Attention = PAPER.attention,
) -> keras.Model:
    """Build the network, by default at the paper's size of 2,320 tokens.

    It takes a dict and returns `(batch, classes)` probabilities:

    - `mri`: `(batch, regions, *region_shape)`, intensities in [0, 1].
    - `clinical`: `(batch, clinical)`; `volumes`: `(batch, volumes)`. NaN means missing. They are
      in natural units once the layers `clinical_scaling` and `volumes_scaling` are adapted.

    Set `regions`, `clinical` or `volumes` to 0 to leave that input out. `pooling_prior` says
    whether each modality or each token starts with an equal share of the attention pooling.
    `centre_crops` adds the layer `mri_scaling`; by default only where MRI is the sole input, since
    beside features it lets the network memorise the scans before it has learned from those.
    With `attention="sparse"` the blocks use `SparseAttention`.
    """
    inputs, modalities = {}, []
    if regions:
        crops = inputs["mri"] = keras.Input((regions, *region_shape), name="mri")
        if centre_crops or (centre_crops is None and not clinical and not volumes):
            crops = CropCentring(name="mri_scaling")(crops)
        modalities.append(_tubelet_tokens(crops, tubelet, width))
    for name, features in [("clinical", clinical), ("volumes", volumes)]:
        if features:
            inputs[name] = keras.Input((features,), name=name)
            scaled = MinMaxScaling(name=f"{name}_scaling")(inputs[name])
            modalities.append(FeatureTokens(width, name=f"{name}_tokens")(scaled))
    if not inputs:
        raise ValueError("The network has no input: set regions, clinical or volumes above 0.")

    tokens = TokenSequence(name="sequence")(modalities)
    for block in range(1, depth + 1):
        tokens = transformer_block(
            tokens,
            heads=heads,
            mlp_width=mlp_width,
            dropout=dropout,
            attention=attention,
            name=f"block_{block}",
        )
    # The head is small, so it keeps full precision whatever the blocks use.
    tokens = LayerNorm(dtype="float32", name="final_norm")(tokens)

    groups = [1, *(group.shape[1] for group in modalities)] if pooling_prior == "modality" else None
    pooled, _ = AttentionPooling(groups, dtype="float32", name="pooling")(tokens)
    x = layers.Concatenate(dtype="float32", name="cls_and_pooled")([tokens[:, 0], pooled])
    for index, units in enumerate(head_widths, start=1):
        x = layers.Dense(units, "relu", dtype="float32", name=f"head_{index}")(x)
        x = layers.Dropout(dropout, dtype="float32", name=f"head_{index}_dropout")(x)
    undecided = keras.initializers.RandomNormal(stddev=0.05)
    probabilities = layers.Dense(
        classes, "softmax", kernel_initializer=undecided, dtype="float32", name="probabilities"
    )(x)
    return keras.Model(inputs, probabilities, name="multi_roi_transformer")


def _tubelet_tokens(crops: Tensor, tubelet: Sequence[int], width: int) -> Tensor:
    """Equation 1: each region has an embedding of its own."""
    tokens = []
    for number, crop in enumerate(ops.unstack(ops.expand_dims(crops, -1), axis=1), start=1):
        # Keras's default start assumes that windows overlap, and is eight times too faint here.
        grid = layers.Conv3D(
            width,
            tubelet,
            strides=tubelet,
            kernel_initializer="lecun_normal",
            dtype="float32",  # For its bias: see `Linear`.
            name=f"region_{number}_tubelets",
        )(crop)
        tokens.append(layers.Reshape((-1, width), name=f"region_{number}_tokens")(grid))
    return layers.Concatenate(axis=1, name="mri_tokens")(tokens)
