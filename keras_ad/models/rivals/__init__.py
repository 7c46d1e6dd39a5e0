"""The networks that Vi-ADiM's Table 7 compares it with, apart from ViT-Base."""

from keras_ad.models.rivals.assembly import rival

__all__ = ["rival"]
