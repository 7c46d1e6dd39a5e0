"""The networks, as plain functional Keras models."""

from pathlib import Path

import keras

from keras_ad.models.multi_roi import MultiROITransformer
from keras_ad.models.rivals import rival
from keras_ad.models.vi_adim import ViADiM

BY_NAME = {"multi-roi": MultiROITransformer}

__all__ = ["BY_NAME", "MultiROITransformer", "ViADiM", "load", "rival"]


def load(path: str | Path) -> keras.Model:
    """A fold's `model.keras`, in safe mode: no code from the file runs."""
    return keras.saving.load_model(path, compile=False, safe_mode=True)
