"""Keras layers, written with `keras.ops`. Importing them registers them for loading."""

from keras_ad.layers.category_tokens import CategoryTokens
from keras_ad.layers.class_attention import ClassAttention, CrossAttention
from keras_ad.layers.conv_block import ConvBlock
from keras_ad.layers.feature_tokens import FeatureTokens
from keras_ad.layers.fused_adamw import FusedAdamW
from keras_ad.layers.global_filter import GlobalFilter
from keras_ad.layers.lean import GELU, LayerNorm
from keras_ad.layers.learned import LearnedQuery, PositionEmbedding
from keras_ad.layers.linear import Linear
from keras_ad.layers.masking import ModalityMask
from keras_ad.layers.patch_tokens import PatchTokens
from keras_ad.layers.pooling import AttentionPooling
from keras_ad.layers.probe import LinearProbe, NearestView
from keras_ad.layers.scaling import CropCentring, MinMaxScaling
from keras_ad.layers.self_attention import SelfAttention
from keras_ad.layers.sparse_attention import SparseAttention
from keras_ad.layers.tissue import TissueMaps
from keras_ad.layers.token_sequence import TokenSequence

__all__ = [
    "GELU",
    "AttentionPooling",
    "CategoryTokens",
    "ClassAttention",
    "ConvBlock",
    "CropCentring",
    "CrossAttention",
    "FeatureTokens",
    "FusedAdamW",
    "GlobalFilter",
    "LayerNorm",
    "LearnedQuery",
    "Linear",
    "LinearProbe",
    "MinMaxScaling",
    "ModalityMask",
    "NearestView",
    "PatchTokens",
    "PositionEmbedding",
    "SelfAttention",
    "SparseAttention",
    "TissueMaps",
    "TokenSequence",
]
