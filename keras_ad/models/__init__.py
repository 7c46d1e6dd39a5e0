"""The networks, as plain functional Keras models."""

from keras_ad.models.multi_roi import MultiROITransformer
from keras_ad.models.rivals import rival
from keras_ad.models.vi_adim import ViADiM

BY_NAME = {"multi-roi": MultiROITransformer}

__all__ = ["BY_NAME", "MultiROITransformer", "ViADiM", "rival"]
