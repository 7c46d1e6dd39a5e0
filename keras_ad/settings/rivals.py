"""The networks that Vi-ADiM's Table 7 compares it with, apart from ViT-Base."""

from typing import NamedTuple

LEAST_SIZE = 32  # Pixels a side: each network halves a slice five times.


class Rival(NamedTuple):
    title: str  # As in Table 7.
    multiply_adds: float  # For one slice of 224 pixels a side, with attention's.
    imagenet: str | None  # Its ImageNet-1k weights on the Hugging Face hub.


RIVALS = {
    "vgg16": Rival("VGG 16", 15.466e9, "timm/vgg16.tv_in1k"),
    "vgg19": Rival("VGG 19", 19.628e9, "timm/vgg19.tv_in1k"),
    "googlenet": Rival("GoogleNet", 1.582e9, None),
    "resnet34": Rival("ResNet 34", 3.663e9, "timm/resnet34.a1_in1k"),
    "resnet50": Rival("ResNet 50", 4.087e9, "timm/resnet50.a1_in1k"),
    "mobilenet-v2": Rival("MobileNetV2", 0.299e9, "timm/mobilenetv2_100.ra_in1k"),
    "mobilenet-v3-small": Rival(
        "MobileNetV3 Small", 0.055e9, "timm/mobilenetv3_small_100.lamb_in1k"
    ),
    "mobilenet-v3-large": Rival("MobileNetV3 Large", 0.215e9, "timm/mobilenetv3_large_100.ra_in1k"),
    "shufflenet-v2-1.0": Rival("ShuffleNetV2 1.0", 0.144e9, None),
    "shufflenet-v2-2.0": Rival("ShuffleNetV2 2.0", 0.581e9, None),
    "densenet121": Rival("DenseNet 121", 2.833e9, "timm/densenet121.ra_in1k"),
    "efficientnet-b0": Rival("EfficientNet B0", 0.385e9, "timm/efficientnet_b0.ra_in1k"),
    "efficientnet-v2-small": Rival(
        "EfficientNetV2 Small", 2.849e9, "timm/tf_efficientnetv2_s.in1k"
    ),
    "regnet": Rival("RegNet", 0.199e9, "timm/regnetx_002.pycls_in1k"),
    "convnext-tiny": Rival("ConvNext Tiny", 4.455e9, "timm/convnext_tiny.fb_in1k"),
    "convnext-base": Rival("ConvNext Base", 15.354e9, "timm/convnext_base.fb_in1k"),
    "mobilevit-small": Rival("MobileViT Small", 1.521e9, "timm/mobilevit_s.cvnets_in1k"),
    "swin-tiny": Rival(
        "Swin Transformer Tiny", 4.490e9, "timm/swin_tiny_patch4_window7_224.ms_in1k"
    ),
    "swin-small": Rival(
        "Swin Transformer Small", 8.740e9, "timm/swin_small_patch4_window7_224.ms_in1k"
    ),
}
