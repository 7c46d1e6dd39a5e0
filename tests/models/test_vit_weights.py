import json
import shutil

import keras
import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file

from keras_ad.errors import InputError
from keras_ad.models.vi_adim import ViADiM
from keras_ad.pretrained import weights_file

IMAGENET_21K = "google/vit-base-patch16-224-in21k"
TINY = {"size": 32, "patch": 8, "width": 16, "heads": 2, "mlp_width": 24, "depth": 2}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A tiny ViT with a classifier and no pre-logits layer, as `transformers` saves it."""
    config = transformers.ViTConfig(
        image_size=32,
        patch_size=8,
        hidden_size=16,
        num_attention_heads=2,
        intermediate_size=24,
        num_hidden_layers=2,
    )
    torch.manual_seed(0)
    network = transformers.ViTForImageClassification(config).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    folder = tmp_path_factory.mktemp("vit")
    network.save_pretrained(folder)
    return network.vit, folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[1], tmp_path / "vit")


def load(folder, **changes):
    return ViADiM(**TINY | {"pre_logits": False, "weights": str(folder)} | changes)


def noise(size):
    return np.random.default_rng(0).random((1, size, size, 1))


def outputs_of(model, *names):
    probe = keras.Model(model.input, [model.get_layer(name).output for name in names])
    return probe({"mri": noise(model.input["mri"].shape[1])})


@torch.inference_mode()
def reference_outputs(network):
    gray = torch.from_numpy((noise(network.config.image_size) - 0.5) / 0.5).to(network.dtype)
    return network(gray.permute(0, 3, 1, 2).repeat(1, 3, 1, 1), output_hidden_states=True)


def test_twelve_pretrained_blocks_give_the_hidden_states_of_transformers():
    try:
        stored = weights_file(IMAGENET_21K).parent
    except InputError as error:
        pytest.skip(error.problems[0])
    # In float64, because some states pass 1,024, where float32 moves in steps above 1e-4.
    reference = reference_outputs(transformers.ViTModel.from_pretrained(stored).double())
    keras.config.set_dtype_policy("float64")
    try:
        model = ViADiM(depth=12)
    finally:
        keras.config.set_dtype_policy("float32")
    blocks = [f"block_{block}_mlp_residual" for block in range(1, 13)]
    found = outputs_of(model, "embedding", *blocks, "final_norm", "pre_logits")
    *all_tokens, last = reference.hidden_states
    cls_only = [last[:, 0], reference.last_hidden_state[:, 0], reference.pooler_output]
    for ours, theirs in zip(found, all_tokens + cls_only, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)

    in_float32 = outputs_of(ViADiM(depth=12), "final_norm", "pre_logits")
    np.testing.assert_allclose(in_float32, cls_only[1:], rtol=0, atol=1e-4)


def test_a_folder_gives_its_network(original, folder):
    found, reference = outputs_of(load(folder), "final_norm"), reference_outputs(original[0])
    np.testing.assert_allclose(found, reference.last_hidden_state[:, 0], atol=1e-5)


def test_blocks_beyond_the_depth_are_not_needed(original, folder):
    path = folder / "model.safetensors"
    save_file({k: v for k, v in load_file(path).items() if ".layer.1." not in k}, path)
    model = load(folder, depth=1)
    found, reference = outputs_of(model, "block_1_mlp_residual"), reference_outputs(original[0])
    np.testing.assert_allclose(found, reference.hidden_states[1][:, 0], atol=1e-4)
    with pytest.raises(InputError, match=r"lacks the tensor encoder\.layer\.1\."):
        load(folder)


def test_positions_are_interpolated_for_another_size(folder):
    path, name = folder / "model.safetensors", "vit.embeddings.position_embeddings"
    tensors = load_file(path)
    tensors[name][0, 1:, :2] = np.indices((4, 4)).reshape(2, 16).T
    save_file(tensors, path)
    table = load(folder, size=64).get_layer("embedding").position.numpy()
    np.testing.assert_array_equal(table[0], tensors[name][0, 0])
    centres = (np.indices((8, 8)).reshape(2, 64).T + 0.5) / 2 - 0.5
    np.testing.assert_allclose(table[1:, :2], centres, atol=0.2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width": 8}, "width is 16, but the network has 8"),
        ({"heads": 4}, "heads is 2, but the network has 4"),
        ({"patch": 16}, "patch is 8, but the network has 16"),
        ({"mlp_width": 8}, "mlp_width is 24, but the network has 8"),
        ({"depth": 3}, "have 2 blocks, but the depth is 3"),
        ({"pre_logits": True}, "Set pre_logits to false"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(change, message, folder):
    with pytest.raises(InputError, match=message):
        load(folder, **change)


@pytest.mark.parametrize(
    ("in_config", "in_network", "message"),
    [
        ({"hidden_act": "relu"}, {}, "activation is relu"),
        ({"layer_norm_eps": 1e-5}, {}, "epsilon is 1e-05"),
        ({"model_type": "bert"}, {}, "does not describe a ViT"),
        ({"intermediate_size": 8}, {"mlp_width": 8}, r"has the shape \(24, 16\)"),
    ],
)
def test_another_kind_of_checkpoint_is_refused(in_config, in_network, message, folder):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | in_config))
    with pytest.raises(InputError, match=message):
        load(folder, **in_network)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_missing_file_never_means_random_weights(file, folder):
    (folder / file).unlink()
    with pytest.raises(InputError, match=file):
        load(folder)
