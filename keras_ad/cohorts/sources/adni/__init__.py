"""ADNI, all phases: its tables, its image lists and the tree that its zips unpack to."""

from keras_ad.cohorts.sources.adni.reader import read

__all__ = ["read"]
