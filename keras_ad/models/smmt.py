"""SMMT, the sparse multi-modal transformer with masking, and the 3MT that it extends."""

import warnings
from collections.abc import Sequence
from functools import partial

import keras
from keras import layers

from keras_ad.errors import InputError
from keras_ad.layers import CrossAttention, LayerNorm, LearnedQuery, ModalityMask, PositionEmbedding
from keras_ad.layers.tensors import Tensor
from keras_ad.layers.transformer import transformer_block
from keras_ad.models.encoders import classify, encode
from keras_ad.settings.training import Attention, Masking

# A modality may be one token, such as sex alone. Keras takes attention over it for a mistake.
warnings.filterwarnings("ignore", r"You are using a softmax over axis -1 .* shape \(\w+, \d+, 1")


def SMMT(
    *,
    classes: int = 2,
    size: int = 256,
    categories: Sequence[int] = (0, 0, 0, 2, 6),
    volumes: int = 0,
    width: int = 512,
    depth: int = 1,
    heads: int = 8,
    mlp_width: int = 1024,
    cnn_widths: Sequence[int] = (32, 64, 128, 256),
    head_widths: Sequence[int] = (256,),
    attention: Attention = "sparse",
    masking: Masking = "dimensions",
    mask_ratio: float = 0.3,
) -> keras.Model:
    """Build the network, by default at the paper's size.

    It takes a dict and returns `(batch, classes)` probabilities:

    - `mri`: `(batch, size, size, 1)`, gray values in [0, 1]. All NaN means no image.
    - `clinical`: `(batch, len(categories))`; `volumes`: `(batch, volumes)`. NaN means missing. They
      are in natural units once the layers `clinical_scaling` and `volumes_scaling` are adapted.

    Set `size` or `volumes` to 0, or `categories` to `()`, to leave that input out. A sample with
    no image, no number or no category skips that step of the cascade. The layer `feature_map` holds
    the CNN's last map. Where the image is the sole input, the layer `mri_scaling` subtracts the
    mean image once it is adapted.

    Args:
        categories: For each clinical column, 0 if it is a number, or else how many categories it
            has, coded from 0. Any other code counts as missing. The default is for MMSE, FAQ, age,
            sex and APOE genotype.
        depth: Self-attention blocks within each modality.
        masking: Whether training masks single dimensions of what a modality adds, or all of it.
        mask_ratio: The chance of that, from 0 to 1.
    """
    _check(width, heads, masking, mask_ratio)
    inputs, modalities = encode(size, categories, volumes, width, cnn_widths)
    fused = LearnedQuery(dtype="float32", name="query")(modalities[0].tokens)
    for name, tokens, is_present in modalities:
        if name == "image":
            tokens = PositionEmbedding(name="image_position")(tokens)
        for block in range(1, depth + 1):
            tokens = transformer_block(
                tokens,
                heads=heads,
                mlp_width=mlp_width,
                dropout=0.0,
                attention=attention,
                name=f"{name}_block_{block}",
            )
        found = _cross_attention(fused, tokens, heads, name)
        mask = ModalityMask(
            mask_ratio, masking == "modalities", dtype="float32", name=f"{name}_mask"
        )
        fused = layers.Add(dtype="float32", name=f"{name}_fused")(
            [fused, mask([found, is_present])]
        )
    fused = LayerNorm(dtype="float32", name="final_norm")(fused)
    return keras.Model(inputs, classify(fused, head_widths, classes), name="smmt")


ThreeMT = partial(SMMT, attention="dense", mask_ratio=0.0)


def _check(width: int, heads: int, masking: str, mask_ratio: float) -> None:
    if not 0 < heads <= width or width % heads:
        raise InputError(f"The width ({width}) must be a multiple of the heads ({heads}).")
    if masking not in ("dimensions", "modalities"):
        raise InputError(f"The masking must be 'dimensions' or 'modalities', not {masking!r}.")
    if not 0 <= mask_ratio <= 1:
        raise InputError(f"The mask ratio ({mask_ratio}) must be from 0 to 1.")


def _cross_attention(query: Tensor, tokens: Tensor, heads: int, name: str) -> Tensor:
    """One query is so little work that it keeps full precision."""
    query = LayerNorm(dtype="float32", name=f"{name}_query_norm")(query)
    tokens = LayerNorm(dtype="float32", name=f"{name}_norm")(tokens)
    return CrossAttention(heads, dtype="float32", name=f"{name}_cross_attention")([query, tokens])
