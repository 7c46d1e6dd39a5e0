"""How each rival is built."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals import applications
from keras_ad.models.rivals.googlenet import googlenet
from keras_ad.models.rivals.mobilevit import mobilevit_small
from keras_ad.models.rivals.regnet import regnet_x_200mf
from keras_ad.models.rivals.resnet import resnet34, resnet50
from keras_ad.models.rivals.shufflenet import shufflenet_v2
from keras_ad.models.rivals.swin import swin


class Colours(NamedTuple):
    """How red, green and blue were standardised in pretraining."""

    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]


IMAGENET = Colours((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CENTRED = Colours((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
UNSCALED = Colours((0, 0, 0), (1, 1, 1))


class Architecture(NamedTuple):
    features: Callable[[Tensor], Tensor]  # From colour images to one vector each.
    dropout: float = 0.0  # Of that vector.
    colours: Colours = IMAGENET


ARCHITECTURES = {
    "vgg16": Architecture(partial(applications.vgg, variant="VGG16"), 0.5),
    "vgg19": Architecture(partial(applications.vgg, variant="VGG19"), 0.5),
    "googlenet": Architecture(googlenet, 0.4),
    "resnet34": Architecture(resnet34),
    "resnet50": Architecture(resnet50),
    "mobilenet-v2": Architecture(partial(applications.averaged, variant="MobileNetV2"), 0.2),
    "mobilenet-v3-small": Architecture(
        partial(applications.mobilenet_v3, variant="MobileNetV3Small", head_width=1024), 0.2
    ),
    "mobilenet-v3-large": Architecture(
        partial(applications.mobilenet_v3, variant="MobileNetV3Large", head_width=1280), 0.2
    ),
    "shufflenet-v2-1.0": Architecture(partial(shufflenet_v2, width=116, head_width=1024)),
    "shufflenet-v2-2.0": Architecture(partial(shufflenet_v2, width=244, head_width=2048)),
    "densenet121": Architecture(partial(applications.averaged, variant="DenseNet121")),
    "efficientnet-b0": Architecture(partial(applications.averaged, variant="EfficientNetB0"), 0.2),
    "efficientnet-v2-small": Architecture(applications.efficientnet_v2_small, 0.2, CENTRED),
    "regnet": Architecture(regnet_x_200mf),
    "convnext-tiny": Architecture(partial(applications.convnext, variant="ConvNeXtTiny")),
    "convnext-base": Architecture(partial(applications.convnext, variant="ConvNeXtBase")),
    "mobilevit-small": Architecture(mobilevit_small, 0.1, UNSCALED),
    "swin-tiny": Architecture(partial(swin, depths=(2, 2, 6, 2))),
    "swin-small": Architecture(partial(swin, depths=(2, 2, 18, 2))),
}
