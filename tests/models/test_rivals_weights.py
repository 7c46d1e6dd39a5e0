import huggingface_hub
import keras
import numpy as np
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from matplotlib.cbook import get_sample_data
from PIL import Image
from safetensors.numpy import load_file, save_file
from torch.nn import functional

from keras_ad.errors import InputError
from keras_ad.models import rival
from keras_ad.models.rivals.timm_weights import load_timm_weights
from keras_ad.pretrained import weights_file
from keras_ad.settings.rivals import RIVALS

MILITARY_UNIFORM = 652  # Among ImageNet's classes.


def imagenet_tensors(name):
    try:
        return load_file(weights_file(RIVALS[name].imagenet))
    except InputError as error:
        pytest.skip(error.problems[0])


def portrait(size):
    with get_sample_data("grace_hopper.jpg") as file:
        gray = Image.open(file).convert("L").resize((size, size))
    return np.asarray(gray, "float32")[None, :, :, None] / 255


def features(name, gray):
    model = rival(name, size=gray.shape[1], weights="imagenet")
    return np.asarray(keras.Model(model.input, model.get_layer("logits").input)({"mri": gray}))


def mobilenet_v2_in_pytorch(tensors, gray):
    tensors = {name: torch.tensor(tensor) for name, tensor in tensors.items()}

    def conv_norm(x, conv, norm, stride=1):
        kernel = tensors[f"{conv}.weight"]
        groups, padding = x.shape[1] // kernel.shape[1], kernel.shape[-1] // 2
        x = functional.conv2d(x, kernel, stride=stride, padding=padding, groups=groups)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(tensors[f"{norm}.{part}"] for part in parts))

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    x = ((torch.tensor(gray) - mean) / deviation).permute(0, 3, 1, 2)
    x = conv_norm(x, "conv_stem", "bn1", 2).clamp(0, 6)
    x = conv_norm(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1").clamp(0, 6)
    x = conv_norm(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, (depth, stride) in enumerate([(2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1)], 1):
        for block in range(depth):
            name = f"blocks.{stage}.{block}"
            y = conv_norm(x, f"{name}.conv_pw", f"{name}.bn1").clamp(0, 6)
            y = conv_norm(y, f"{name}.conv_dw", f"{name}.bn2", 1 if block else stride).clamp(0, 6)
            y = conv_norm(y, f"{name}.conv_pwl", f"{name}.bn3")
            x = x + y if block else y
    return conv_norm(x, "conv_head", "bn2").clamp(0, 6).mean((2, 3)).numpy()


def test_pretrained_features_equal_those_in_pytorch():
    gray = portrait(64)
    expected = mobilenet_v2_in_pytorch(imagenet_tensors("mobilenet-v2"), gray)
    assert expected.max() > 1
    np.testing.assert_allclose(features("mobilenet-v2", gray), expected, atol=1e-4)


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("resnet34", "fc"),
        ("resnet50", "fc"),
        ("mobilenet-v3-small", "classifier"),
        ("efficientnet-b0", "classifier"),
        ("swin-tiny", "head.fc"),
    ],
)
def test_pretrained_features_still_recognise_a_photograph(name, classifier):
    tensors = imagenet_tensors(name)
    scores = tensors[f"{classifier}.weight"] @ features(name, portrait(224))[0]
    assert MILITARY_UNIFORM in np.argsort(scores + tensors[f"{classifier}.bias"])[-5:]


def test_without_the_hub_there_is_an_error_and_no_random_network(monkeypatch):
    def unreachable(*_, **__):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(InputError, match=r"hf download timm/vgg16\.tv_in1k"):
        rival("vgg16", weights="imagenet")
    assert rival("googlenet", size=32, classes=2, weights=None).output.shape == (None, 2)


def test_a_network_with_no_pretrained_weights_says_so():
    with pytest.raises(InputError, match="no pretrained weights for googlenet"):
        rival("googlenet", weights="imagenet")


@pytest.mark.parametrize(
    ("tensors", "reason"),
    [
        ({"stem.weight": np.zeros((3, 2))}, "it has 1 tensors, not 2"),
        ({"stem.weight": np.zeros((2, 3)), "stem.bias": np.zeros(3)}, "stem.weight does not fit"),
    ],
)
def test_weights_of_another_network_are_refused(tensors, reason, tmp_path):
    save_file(tensors, tmp_path / "other.safetensors")
    layer = keras.layers.Dense(3, name="stem")
    layer.build((None, 2))
    with pytest.raises(InputError, match=f"for another network: {reason}"):
        load_timm_weights([layer], tmp_path / "other.safetensors")


@pytest.mark.parametrize("side", [2, 7, 9])
def test_vggs_dense_layer_takes_any_map_as_if_pooled_to_7x7(side, tmp_path):
    rng = np.random.default_rng(0)
    kernel, maps = rng.random((5, 4, 7, 7), "float32"), rng.random((2, 4, side, side), "float32")
    save_file({"pre_logits.fc1.weight": kernel}, tmp_path / "vgg.safetensors")
    layer = keras.layers.EinsumDense("brcd,rcdu->bu", 5, dtype="float32")
    layer.build((None, side, side, 4))
    load_timm_weights([layer], tmp_path / "vgg.safetensors")
    pooled = functional.adaptive_avg_pool2d(torch.tensor(maps), 7)
    expected = functional.conv2d(pooled, torch.tensor(kernel)).flatten(1)
    np.testing.assert_allclose(layer(maps.transpose(0, 2, 3, 1)), expected, rtol=1e-5)
