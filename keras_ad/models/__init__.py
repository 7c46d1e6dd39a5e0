"""The networks, as plain functional Keras models."""

from collections.abc import Callable
from functools import partial

import keras

from keras_ad.models.addfformer import ADDFformer
from keras_ad.models.fusionnet import FusionNet
from keras_ad.models.loading import load
from keras_ad.models.multi_roi import MultiROITransformer
from keras_ad.models.rivals import rival
from keras_ad.models.smmt import SMMT, ThreeMT
from keras_ad.models.vi_adim import ViADiM
from keras_ad.settings.rivals import RIVALS

BY_NAME: dict[str, Callable[..., keras.Model]] = {
    "multi-roi": MultiROITransformer,
    "vi-adim": ViADiM,
    "vit-base": ViADiM,
    "smmt": SMMT,
    "3mt": ThreeMT,
    "fusionnet": FusionNet,
    "addfformer": ADDFformer,
    **{name: partial(rival, name) for name in RIVALS},
}

__all__ = [
    "BY_NAME",
    "SMMT",
    "ADDFformer",
    "FusionNet",
    "MultiROITransformer",
    "ViADiM",
    "load",
    "rival",
]
