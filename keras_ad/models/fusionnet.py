"""FusionNet: SMMT's encoders, joined without attention."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from keras_ad.layers import LayerNorm, ModalityMask
from keras_ad.models.encoders import classify, encode


def FusionNet(
    *,
    classes: int = 2,
    size: int = 256,
    categories: Sequence[int] = (0, 0, 0, 2, 6),
    volumes: int = 0,
    width: int = 512,
    cnn_widths: Sequence[int] = (32, 64, 128, 256),
    head_widths: Sequence[int] = (256,),
) -> keras.Model:
    """Build the network, which has the inputs, output and named layers of `SMMT`.

    Each modality's tokens are averaged and normalized. One that a sample lacks gives zeros.
    """
    inputs, modalities = encode(size, categories, volumes, width, cnn_widths)
    features = []
    for name, tokens, is_present in modalities:
        x = layers.GlobalAveragePooling1D(dtype="float32", name=f"{name}_mean")(tokens)
        x = LayerNorm(dtype="float32", name=f"{name}_norm")(x)
        features.append(ModalityMask(dtype="float32", name=f"{name}_mask")([x, is_present]))
    probabilities = classify(ops.concatenate(features, 1), head_widths, classes)
    return keras.Model(inputs, probabilities, name="fusionnet")
