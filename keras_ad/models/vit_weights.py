"""Reading a ViT that is stored in the format of `transformers` into `ViADiM`."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from safetensors import safe_open

from keras_ad.errors import InputError
from keras_ad.layers import LayerNorm, SelfAttention
from keras_ad.pretrained import CONFIG_FILE, weights_file

EPSILON = 1e-12

_NORMS_AND_MLP = {
    "attention_norm": "layernorm_before",
    "mlp_norm": "layernorm_after",
    "mlp_expand": "intermediate.dense",
    "mlp_contract": "output.dense",
}
_PROJECTIONS = {
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "merge": "attention.output.dense",
}


def load_vit_weights(model: keras.Model, name_or_folder: str) -> None:
    """Fill all but the head of a `ViADiM`. Blocks beyond its depth are not read."""
    path = weights_file(name_or_folder)
    _check_config(model, path.with_name(CONFIG_FILE), name_or_folder)
    with safe_open(path, "numpy") as file:
        # A ViT with a classifier has its encoder under "vit.".
        keys = {key.removeprefix("vit."): key for key in file.keys()}  # noqa: SIM118

        def assign(weight: keras.Variable, name: str) -> None:
            if name not in keys:
                raise InputError(
                    f"{path} lacks the tensor {name}.",
                    advice="Set pre_logits to false." if name.startswith("pooler") else "",
                )
            stored = file.get_tensor(keys[name]).astype("float32", copy=False)
            value = _in_our_layout(stored, weight)
            if value.shape != weight.shape:
                raise InputError(
                    f"In {path}, {name} has the shape {stored.shape}, which does not fit "
                    f"{weight.path}, {tuple(weight.shape)}."
                )
            weight.assign(value)

        for weight, name in _stored_names(model):
            assign(weight, name)


def _check_config(model: keras.Model, path: Path, source: str) -> None:
    config = _read_config(path)
    embedding, depth = model.get_layer("embedding"), _depth(model)
    ours = {
        "hidden_size": ("width", embedding.width),
        "patch_size": ("patch", embedding.patch),
        "num_attention_heads": ("heads", model.get_layer("block_1_attention").heads),
        "intermediate_size": ("mlp_width", model.get_layer("block_1_mlp_expand").units),
        "hidden_act": ("the activation", "gelu"),
        "layer_norm_eps": ("the norms' epsilon", EPSILON),
    }
    problems = [
        f"In the weights {source!r}, {name} is {config.get(key)}, but the network has {value}."
        for key, (name, value) in ours.items()
        if config.get(key) != value
    ]
    if (blocks := config.get("num_hidden_layers", depth)) < depth:
        problems.append(f"The weights {source!r} have {blocks} blocks, but the depth is {depth}.")
    if problems:
        raise InputError(*problems, advice="Change the network to fit, or name other weights.")


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Keep the model's {CONFIG_FILE} beside its weights."
        ) from error
    if not isinstance(config, dict) or config.get("model_type") != "vit":
        raise InputError(f'{path} does not describe a ViT of transformers (model_type "vit").')
    return config


def _depth(model: keras.Model) -> int:
    return sum(isinstance(layer, SelfAttention) for layer in model.layers)


def _stored_names(model: keras.Model) -> Iterator[tuple[keras.Variable, str]]:
    embedding = model.get_layer("embedding")
    yield embedding.cls, "embeddings.cls_token"
    yield embedding.position, "embeddings.position_embeddings"
    for layer, name in _stored_layers(model):
        is_norm = isinstance(layer, LayerNorm)
        yield layer.gamma if is_norm else layer.kernel, f"{name}.weight"
        yield layer.beta if is_norm else layer.bias, f"{name}.bias"


def _stored_layers(model: keras.Model) -> Iterator[tuple[keras.Layer, str]]:
    yield model.get_layer("embedding"), "embeddings.patch_embeddings.projection"
    for index in range(_depth(model)):
        block, stored = f"block_{index + 1}", f"encoder.layer.{index}"
        for ours, theirs in _NORMS_AND_MLP.items():
            yield model.get_layer(f"{block}_{ours}"), f"{stored}.{theirs}"
        for ours, theirs in _PROJECTIONS.items():
            yield getattr(model.get_layer(f"{block}_attention"), ours), f"{stored}.{theirs}"
    yield model.get_layer("final_norm"), "layernorm"
    yield from ((layer, "pooler.dense") for layer in model.layers if layer.name == "pre_logits")


def _in_our_layout(stored: np.ndarray, weight: keras.Variable) -> np.ndarray:
    if weight.name == "position":
        return _resized_positions(stored[0], weight.shape[0])
    if weight.name == "cls":
        return stored[0]
    return stored.transpose(2, 3, 1, 0) if stored.ndim == 4 else stored.T


def _resized_positions(table: np.ndarray, tokens: int) -> np.ndarray:
    old, new = math.isqrt(len(table) - 1), math.isqrt(tokens - 1)
    if old == new:
        return table
    grid = ops.image.resize(table[1:].reshape(old, old, -1), (new, new), "bicubic")
    return np.concatenate([table[:1], ops.convert_to_numpy(grid).reshape(new * new, -1)])
