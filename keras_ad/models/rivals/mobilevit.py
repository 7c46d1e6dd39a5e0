"""MobileViT-S (Mehta and Rastegari, 2022), under timm's layer names."""

from keras import layers, ops

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import EPSILON, conv_and_bn, conv_norm, pooled_feature_map

# Channels of the map; width and depth of the transformer.
TRANSFORMER_STAGES = ((96, 144, 2), (128, 192, 4), (160, 240, 3))
HEADS = 4


def mobilevit_small(pixels: Tensor) -> Tensor:
    x = _conv(pixels, 16, "stem", kernel=3, stride=2)
    x = _inverted_residual(x, 32, 1, "stages.0.0")
    for block, stride in enumerate((2, 1, 1)):
        x = _inverted_residual(x, 64, stride, f"stages.1.{block}")
    for stage, (channels, width, depth) in enumerate(TRANSFORMER_STAGES, start=2):
        x = _inverted_residual(x, channels, 2, f"stages.{stage}.0")
        x = _mobilevit_block(x, width, depth, f"stages.{stage}.1")
    return pooled_feature_map(_conv(x, 640, "final_conv"))


def _inverted_residual(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    wide = 4 * x.shape[-1]
    change = _conv(x, wide, f"{name}.conv1_1x1")
    change = _conv(change, wide, f"{name}.conv2_kxk", kernel=3, stride=stride, depthwise=True)
    change = conv_norm(change, filters, activation=None, names=conv_and_bn(f"{name}.conv3_1x1"))
    return layers.Add()([x, change]) if change.shape == x.shape else change


def _mobilevit_block(local: Tensor, width: int, depth: int, name: str) -> Tensor:
    _, side, _, channels = local.shape
    x = _conv(local, channels, f"{name}.conv_kxk", kernel=3)
    x = layers.Conv2D(width, 1, use_bias=False, name=f"{name}.conv_1x1")(x)

    # Pixels at the same place in their 2x2 patches form one sequence.
    patches = (side + 1) // 2
    x = ops.reshape(_resized(x, 2 * patches), (-1, patches, 2, patches, 2, width))
    x = ops.reshape(ops.transpose(x, (0, 2, 4, 1, 3, 5)), (-1, patches**2, width))
    for block in range(depth):
        x = _transformer_block(x, f"{name}.transformer.{block}")
    x = layers.LayerNormalization(epsilon=EPSILON, name=f"{name}.norm")(x)
    x = ops.transpose(ops.reshape(x, (-1, 2, 2, patches, patches, width)), (0, 3, 1, 4, 2, 5))
    x = _resized(ops.reshape(x, (-1, 2 * patches, 2 * patches, width)), side)

    x = layers.Concatenate()([local, _conv(x, channels, f"{name}.conv_proj")])
    return _conv(x, channels, f"{name}.conv_fusion", kernel=3)


def _transformer_block(tokens: Tensor, name: str) -> Tensor:
    _, count, width = tokens.shape
    x = layers.LayerNormalization(epsilon=EPSILON, name=f"{name}.norm1")(tokens)
    x = layers.Dense(3 * width, name=f"{name}.attn.qkv")(x)
    x = layers.Reshape((count, 3 * HEADS, width // HEADS))(x)
    x = layers.Reshape((count, width))(ops.dot_product_attention(*ops.split(x, 3, axis=2)))
    tokens = layers.Add()([tokens, layers.Dense(width, name=f"{name}.attn.proj")(x)])

    x = layers.LayerNormalization(epsilon=EPSILON, name=f"{name}.norm2")(tokens)
    x = layers.Dense(2 * width, "silu", name=f"{name}.mlp.fc1")(x)
    return layers.Add()([tokens, layers.Dense(width, name=f"{name}.mlp.fc2")(x)])


def _conv(
    x: Tensor, filters: int, name: str, *, kernel: int = 1, stride: int = 1, depthwise: bool = False
) -> Tensor:
    names = conv_and_bn(name)
    return conv_norm(
        x, filters, kernel, stride, depthwise=depthwise, activation="silu", names=names
    )


def _resized(x: Tensor, side: int) -> Tensor:
    return x if x.shape[1] == side else layers.Resizing(side, side)(x)
