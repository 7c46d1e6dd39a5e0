"""What SMMT and FusionNet share: an encoder for each modality, and the classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import layers, ops

from keras_ad.errors import InputError
from keras_ad.layers import (
    CategoryTokens,
    ConvBlock,
    CropCentring,
    FeatureTokens,
    Linear,
    MinMaxScaling,
)
from keras_ad.layers.tensors import Tensor

EMBEDDING_WIDTH = 32


class Modality(NamedTuple):
    name: str
    tokens: Tensor
    """`(batch, tokens, width)`, finite for every sample."""
    is_present: Tensor
    """`(batch,)`: whether the sample has any of it."""


def encode(
    size: int, categories: Sequence[int], volumes: int, width: int, cnn_widths: Sequence[int]
) -> tuple[dict[str, Tensor], list[Modality]]:
    """The inputs, and those of the categorical, numerical and image modalities that they hold."""
    _check(size, categories, volumes, cnn_widths)
    inputs, modalities, numbers = {}, [], []
    if categories:
        coded = [column for column, count in enumerate(categories) if count]
        measured = [column for column, count in enumerate(categories) if not count]
        inputs["clinical"] = keras.Input((len(categories),), dtype="float32", name="clinical")
        clinical = MinMaxScaling(coded, name="clinical_scaling")(inputs["clinical"])
        if coded:
            counts = [categories[column] for column in coded]
            modalities.append(_categorical(_columns(clinical, coded), counts, width))
        if measured:
            numbers.append(_columns(clinical, measured))
    if volumes:
        inputs["volumes"] = keras.Input((volumes,), dtype="float32", name="volumes")
        numbers.append(MinMaxScaling(name="volumes_scaling")(inputs["volumes"]))
    if numbers:
        modalities.append(_numerical(ops.concatenate(numbers, 1), width))
    if size:
        image = inputs["mri"] = keras.Input((size, size, 1), dtype="float32", name="mri")
        if not modalities:
            # Brains are so alike that the loss would stay flat for hundreds of steps. Beside other
            # inputs the images stay as they are, since centred ones are sooner memorised.
            image = CropCentring(name="mri_scaling")(image)
        modalities.append(_image(image, cnn_widths, width))
    return inputs, modalities


def classify(features: Tensor, head_widths: Sequence[int], classes: int) -> Tensor:
    """An MLP, in full precision since it is so little work."""
    for index, units in enumerate(head_widths, start=1):
        features = layers.Dense(units, "relu", dtype="float32", name=f"head_{index}")(features)
    undecided = keras.initializers.RandomNormal(stddev=0.02)
    logits = layers.Dense(classes, kernel_initializer=undecided, dtype="float32", name="logits")
    return layers.Softmax(dtype="float32", name="probabilities")(logits(features))


def _check(size: int, categories: Sequence[int], volumes: int, cnn_widths: Sequence[int]) -> None:
    if not (size or categories or volumes):
        raise InputError("The network has no input: give it a size, categories or volumes.")
    if size < 0 or size % (cell := 2 ** len(cnn_widths)):
        raise InputError(f"The size ({size}) must be a multiple of {cell}.")
    if min(categories, default=0) < 0:
        raise InputError(
            f"Each of the categories {tuple(categories)} must be a count, or 0 for a number."
        )


def _categorical(codes: Tensor, counts: Sequence[int], width: int) -> Modality:
    x, is_present = CategoryTokens(counts, EMBEDDING_WIDTH, name="categorical_embedding")(codes)
    return Modality("categorical", Linear(width, name="categorical_tokens")(x), is_present)


def _numerical(values: Tensor, width: int) -> Modality:
    """Each score has a first layer of its own, which is how its token says what it is."""
    x = FeatureTokens(width, dtype="float32", name="numerical_1")(values)
    x = layers.ReLU(name="numerical_1_relu")(x)
    x = Linear(width, "relu", name="numerical_2")(x)
    x = Linear(width, "relu", name="numerical_tokens")(x)
    return Modality("numerical", x, _has_any(values))


def _image(image: Tensor, cnn_widths: Sequence[int], width: int) -> Modality:
    x = ops.where(ops.isnan(image), 0.0, image)
    for block, channels in enumerate(cnn_widths, start=1):
        x = ConvBlock(channels, name="feature_map" if block == len(cnn_widths) else f"cnn_{block}")(
            x
        )
    x = layers.Reshape((-1, cnn_widths[-1]), name="image_cells")(x)
    return Modality("image", Linear(width, name="image_tokens")(x), _has_any(image))


def _columns(values: Tensor, columns: Sequence[int]) -> Tensor:
    return ops.stack([values[:, column] for column in columns], axis=1)


def _has_any(values: Tensor) -> Tensor:
    return ops.logical_not(ops.all(ops.isnan(values), axis=tuple(range(1, values.ndim))))
