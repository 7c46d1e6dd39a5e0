"""ADDFformer, the image-only baseline of SMMT: a spatial and a frequency branch, fused."""

from functools import partial

import keras
from keras import layers, ops

from keras_ad.errors import InputError
from keras_ad.layers import GELU, GlobalFilter, LayerNorm, Linear, PositionEmbedding
from keras_ad.layers.tensors import Tensor
from keras_ad.layers.transformer import transformer_block
from keras_ad.models.encoders import classify
from keras_ad.models.rivals.resnet import resnet50_at_stride_16

PATCH = 16


def ADDFformer(
    *,
    classes: int = 2,
    size: int = 224,
    width: int = 768,
    depth: int = 12,
    heads: int = 12,
    mlp_width: int = 3072,
    filter_width: int = 512,
    filter_blocks: int = 19,
    fusion_blocks: int = 2,
) -> keras.Model:
    """Build the network from random weights: by default ResNet-50 + ViT-B/16 beside GFNet-B.

    It takes `{"mri": (batch, size, size, 1)}`, gray values in [0, 1], and returns
    `(batch, classes)` probabilities. The layer `feature_map` holds both branches' fused tokens as
    one grid.
    """
    if size < PATCH or size % PATCH:
        raise InputError(f"The size ({size}) must be a multiple of {PATCH}.")
    block = partial(transformer_block, heads=heads, mlp_width=mlp_width, dropout=0.0)
    image = keras.Input((size, size, 1), dtype="float32", name="mri")

    spatial = _tokens(resnet50_at_stride_16(image), 1, width, "spatial")
    for number in range(1, depth + 1):
        spatial = block(spatial, name=f"spatial_block_{number}")
    frequency = _tokens(image, PATCH, filter_width, "frequency")
    for number in range(1, filter_blocks + 1):
        frequency = _filter_block(frequency, f"frequency_block_{number}")

    branches = [
        Linear(width, name=f"{name}_adapter")(LayerNorm(name=f"{name}_norm")(tokens))
        for name, tokens in [("spatial", spatial), ("frequency", frequency)]
    ]
    x = layers.Concatenate(1, name="both_branches")(branches)
    for number in range(1, fusion_blocks + 1):
        x = block(x, name=f"fusion_block_{number}")
    x = ops.concatenate(ops.split(LayerNorm(name="final_norm")(x), 2, axis=1), axis=2)
    grid = layers.Reshape((size // PATCH, size // PATCH, -1), name="feature_map")(x)
    mean = layers.GlobalAveragePooling1D(name="pooling")(layers.Reshape((-1, width))(grid))
    return keras.Model({"mri": image}, classify(mean, (), classes), name="addfformer")


def _tokens(grid: Tensor, patch: int, width: int, name: str) -> Tensor:
    x = layers.Conv2D(width, patch, patch, use_bias=False, name=f"{name}_patches")(grid)
    return PositionEmbedding(name=f"{name}_position")(layers.Reshape((-1, width))(x))


def _filter_block(tokens: Tensor, name: str) -> Tensor:
    width = tokens.shape[-1]
    x = GlobalFilter(name=f"{name}_filter")(LayerNorm(name=f"{name}_filter_norm")(tokens))
    x = Linear(4 * width, name=f"{name}_mlp_expand")(LayerNorm(name=f"{name}_mlp_norm")(x))
    x = Linear(width, name=f"{name}_mlp_contract")(GELU(name=f"{name}_mlp_gelu")(x))
    return layers.Add(name=f"{name}_residual")([tokens, x])
