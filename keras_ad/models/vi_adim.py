"""Vi-ADiM: the first blocks of a pretrained ViT-B/16, on one gray slice."""

from functools import partial

import keras
from keras import layers

from keras_ad.errors import InputError
from keras_ad.layers import GELU, ClassAttention, LayerNorm, Linear, PatchTokens, SelfAttention
from keras_ad.layers.tensors import Tensor
from keras_ad.models.vit_weights import EPSILON, load_vit_weights
from keras_ad.settings.networks import IMAGENET_21K


def ViADiM(
    *,
    classes: int = 3,
    size: int = 224,
    depth: int = 6,
    width: int = 768,
    heads: int = 12,
    mlp_width: int = 3072,
    patch: int = 16,
    pre_logits: bool = True,
    frozen_blocks: int = 0,
    weights: str | None = IMAGENET_21K,
) -> keras.Model:
    """Build the network, by default the paper's second stage with ImageNet-21k weights.

    It takes `{"mri": (batch, size, size, 1)}`, gray values in [0, 1], and returns
    `(batch, classes)` probabilities. The layer `feature_map` holds the patch tokens as a grid,
    after the last block's first norm.

    Args:
        pre_logits: Whether ViT's tanh layer comes before the linear head.
        frozen_blocks: How many blocks are not trained. Any number above 0 freezes the embedding
            too. The graph can be cut at the layer `frozen_output`, before which nothing is trained.
        weights: A ViT on the Hugging Face hub, or a folder with its files. None starts from random
            weights. The head always does.
    """
    _check(size, patch, depth, width, heads, frozen_blocks)
    precise = keras.config.dtype_policy().variable_dtype  # float32 under mixed precision too.
    image = keras.Input((size, size, 1), dtype=precise, name="mri")
    x = layers.Rescaling(2.0, -1.0, dtype=precise, name="mri_scaling")(image)
    if not frozen_blocks:
        x = _freeze(image, x)
    x = PatchTokens(patch, width, name="embedding")(x)
    for block in range(1, depth):
        x = _block(x, heads, mlp_width, f"block_{block}")
        if block == frozen_blocks:
            x = _freeze(image, x)
    x = _last_block(x, heads, mlp_width, size // patch, f"block_{depth}", precise)

    x = LayerNorm(EPSILON, dtype=precise, name="final_norm")(x)
    if pre_logits:
        x = Linear(width, "tanh", dtype=precise, name="pre_logits")(x)
    undecided = keras.initializers.RandomNormal(stddev=0.02)
    x = layers.Dense(classes, kernel_initializer=undecided, dtype=precise, name="logits")(x)
    probabilities = layers.Softmax(dtype=precise, name="probabilities")(x)

    model = keras.Model({"mri": image}, probabilities, name="vi_adim")
    if weights is not None:
        load_vit_weights(model, weights)
    return model


def copy_weights(source: keras.Model, target: keras.Model) -> None:
    """Give `target` the embedding, first blocks and head of a `source` that is at least as deep."""
    available = {layer.name: layer for layer in source.layers}
    learning = [layer for layer in target.layers if layer.weights]
    for layer in learning:
        if layer.name not in available or _form(available[layer.name]) != _form(layer):
            raise ValueError(
                f"The source has no layer {layer.name} of the target's size. The two networks may "
                "differ only in what is frozen and in depth, and the source must not be shallower."
            )
    for layer in learning:
        layer.set_weights(available[layer.name].get_weights())


def _check(size: int, patch: int, depth: int, width: int, heads: int, frozen_blocks: int) -> None:
    if not 0 < patch <= size or size % patch:
        raise InputError(f"The size ({size}) must be a multiple of the patch ({patch}).")
    if not 0 < heads <= width or width % heads:
        raise InputError(f"The width ({width}) must be a multiple of the heads ({heads}).")
    if not 0 <= frozen_blocks < depth:
        raise InputError(
            f"The last block is always trained, so frozen_blocks ({frozen_blocks}) must be at "
            f"least 0 and below the depth ({depth})."
        )


def _freeze(image: Tensor, x: Tensor) -> Tensor:
    """Freeze everything between the two tensors, and mark where that ends."""
    keras.Model(image, x).trainable = False
    return layers.Identity(dtype=x.dtype, name="frozen_output")(x)


def _block(tokens: Tensor, heads: int, mlp_width: int, name: str) -> Tensor:
    x = LayerNorm(EPSILON, name=f"{name}_attention_norm")(tokens)
    x = SelfAttention(heads, name=f"{name}_attention")(x)
    return _mlp(layers.Add(name=f"{name}_attention_residual")([tokens, x]), mlp_width, name)


def _last_block(
    tokens: Tensor, heads: int, mlp_width: int, side: int, name: str, dtype: str
) -> Tensor:
    """The block's result for CLS alone. That is so little work that it keeps full precision."""
    reshape = partial(layers.Reshape, dtype=dtype)
    x = LayerNorm(EPSILON, dtype=dtype, name=f"{name}_attention_norm")(tokens)
    grid = reshape((side, side, -1), name="feature_map")(x[:, 1:])
    patches = reshape((side * side, -1), name=f"{name}_patches")(grid)
    x = layers.Concatenate(1, dtype=dtype, name=f"{name}_tokens")([x[:, :1], patches])
    x = ClassAttention(heads, dtype=dtype, name=f"{name}_attention")(x)
    cls = layers.Add(dtype=dtype, name=f"{name}_attention_residual")([tokens[:, 0], x])
    return _mlp(cls, mlp_width, name, dtype)


def _mlp(tokens: Tensor, mlp_width: int, name: str, dtype: str | None = None) -> Tensor:
    x = LayerNorm(EPSILON, dtype=dtype, name=f"{name}_mlp_norm")(tokens)
    x = Linear(mlp_width, dtype=dtype, name=f"{name}_mlp_expand")(x)
    x = GELU(dtype=dtype, name=f"{name}_mlp_gelu")(x)
    x = Linear(tokens.shape[-1], dtype=dtype, name=f"{name}_mlp_contract")(x)
    return layers.Add(dtype=dtype, name=f"{name}_mlp_residual")([tokens, x])


def _form(layer: keras.Layer) -> tuple[object, ...]:
    return getattr(layer, "heads", None), *(weight.shape for weight in layer.weights)
