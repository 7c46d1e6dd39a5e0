"""Copy a network of `keras.applications` into another graph, in its PyTorch form."""

from typing import Any

import keras
from keras import layers

from keras_ad.layers.tensors import Tensor
from keras_ad.models.rivals.blocks import EPSILON, MOMENTUM, centred_padding


def graft(network: keras.Model, pixels: Tensor, *, pretrained_in_pytorch: bool = True) -> Tensor:
    """Apply new copies of the network's layers to `pixels`, without its own input scaling.

    The copies join the graph of `pixels` one by one, so that it has no nested model. Weights that
    were `pretrained_in_pytorch` need its padding and its batch norm's epsilon.
    """
    source = keras.utils.get_source_inputs(pixels)[0]

    def apply_copy(step: keras.Operation, *arguments: Any, **options: Any) -> Tensor:
        x, *others = (pixels if argument is source else argument for argument in arguments)
        if isinstance(step, layers.Rescaling | layers.Normalization):
            return x
        if isinstance(step, keras.Sequential):
            for layer in step.layers:
                x = apply_copy(layer, x)
            return x
        config = step.get_config()
        if isinstance(step, layers.BatchNormalization):
            config["momentum"] = MOMENTUM
        if isinstance(step, layers.Conv2D) and step.groups == step.filters > 1:
            return _depthwise(step)(x)
        if pretrained_in_pytorch:
            x, config = _as_in_pytorch(step, x, config)
        return type(step).from_config(config)(x, *others, **options)

    # Cloning is the public way to visit each call in a graph.
    return keras.models.clone_model(
        network, source, clone_function=lambda step: step, call_function=apply_copy
    ).outputs[0]


def _as_in_pytorch(
    step: keras.Operation, x: Tensor, config: dict[str, Any]
) -> tuple[Tensor, dict[str, Any]]:
    if isinstance(step, layers.BatchNormalization):
        return x, config | {"epsilon": EPSILON}
    if isinstance(step, layers.ZeroPadding2D):
        return x, config | {"padding": max(step.padding[0])}
    if isinstance(step, layers.Conv2D) and step.padding == "same" and step.strides[0] > 1:
        return centred_padding(x, step.kernel_size[0]), config | {"padding": "valid"}
    return x, config


def _depthwise(grouped: layers.Conv2D) -> layers.DepthwiseConv2D:
    """The same convolution. Keras sends grouped ones through XLA, which is slow on a CPU."""
    return layers.DepthwiseConv2D(
        grouped.kernel_size,
        grouped.strides,
        grouped.padding,
        use_bias=grouped.use_bias,
        name=grouped.name,
    )
