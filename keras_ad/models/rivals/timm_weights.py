"""Load a safetensors file in timm's layout into a rival's layers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import keras
import numpy as np
from safetensors import safe_open

from keras_ad.errors import InputError

_TIMM_WORDS = {
    "kernel": "weight",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
_UNUSED = re.compile(
    r"(classifier|fc|head\.fc)\..*|.*\.(num_batches_tracked|relative_position_index|attn_mask)"
)
# A file lists its tensors by name. These are the orders in which a module runs its parts.
_RUNNING_ORDERS = (
    "weight bias running_mean running_var",
    # VGG
    "features pre_logits",
    # DenseNet
    "conv0 norm0 denseblock1 transition1 denseblock2 transition2 denseblock3 transition3 "
    "denseblock4 norm5",
    "norm1 conv1 norm2 conv2",
    "norm conv",
    # MobileNet and EfficientNet
    "conv_stem bn1 blocks conv_head bn2",
    "conv bn1",
    "conv_exp bn1 conv_pwl bn2",
    "conv_dw bn1 se conv_pw bn2",
    "conv_pw bn1 conv_dw bn2 se conv_pwl bn3",
    "conv_reduce conv_expand",
    # ConvNeXt
    "stem stages head",
    "downsample blocks",
    "conv_dw norm mlp gamma",
)


def load_timm_weights(layers: Sequence[keras.Layer], path: Path) -> None:
    """Give every weight of `layers` one tensor, and use every tensor but the classifier's.

    Layers that bear timm's names are matched by name. Those of `keras.applications` form a single
    chain, and are matched in running order.
    """
    weights = {
        f"{layer.name}.{_TIMM_WORDS.get(weight.name, weight.name)}": weight
        for layer in layers
        for weight in layer.weights
    }
    with safe_open(path, "numpy") as file:
        names = [name for name in file.keys() if not _UNUSED.fullmatch(name)]  # noqa: SIM118
        if len(names) != len(weights):
            raise _other_network(path, f"it has {len(names)} tensors, not {len(weights)}")
        names = list(weights) if set(names) == set(weights) else _in_running_order(names)
        for name, weight in zip(names, weights.values(), strict=True):
            value = _in_keras_layout(name, file.get_tensor(name))
            if name == "pre_logits.fc1.weight":
                value = _for_map_of_side(value, weight.shape[0])
            if value.squeeze().shape != tuple(length for length in weight.shape if length > 1):
                raise _other_network(path, f"{name} does not fit {weight.path}")
            weight.assign(value.reshape(weight.shape))


def _in_running_order(names: Iterable[str]) -> list[str]:
    parts: dict[str, list[str]] = defaultdict(list)
    for name in names:
        part, _, rest = name.partition(".")
        parts[part] += [rest] if rest else []
    orders = (order.split() for order in _RUNNING_ORDERS)
    known = next((order for order in orders if set(parts) <= set(order)), None)
    return [
        f"{part}.{rest}".rstrip(".")
        for part in sorted(parts, key=known.index if known else _by_number)
        for rest in (_in_running_order(parts[part]) if parts[part] else [""])
    ]


def _by_number(part: str) -> tuple[int, str]:
    return len(part), part


def _in_keras_layout(name: str, tensor: np.ndarray) -> np.ndarray:
    if not name.endswith(".weight"):
        return tensor
    return tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor.T


def _for_map_of_side(kernel: np.ndarray, side: int) -> np.ndarray:
    """VGG's first dense layer takes a 7x7 map. Fold in PyTorch's adaptive pooling to that size."""
    cells = len(kernel)
    if side == cells:
        return kernel
    pooling = np.zeros((cells, side), kernel.dtype)
    for cell in range(cells):
        start, stop = cell * side // cells, -(-(cell + 1) * side // cells)
        pooling[cell, start:stop] = 1 / (stop - start)
    return np.einsum("ia,jb,ijcu->abcu", pooling, pooling, kernel, optimize=True)


def _other_network(path: Path, reason: str) -> InputError:
    return InputError(
        f"The weights in {path} are for another network: {reason}.",
        advice='Give "imagenet" as the weights, or a folder with timm\'s weights for this network.',
    )
