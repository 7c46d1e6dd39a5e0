import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.numpy import save_file

from keras_ad.errors import InputError
from keras_ad.pretrained import weights_file


@pytest.fixture
def stored(tmp_path):
    save_file({"kernel": np.ones(100, "float32")}, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture
def hub(monkeypatch, stored):
    """A stand-in for the hub and its cache, which records what was downloaded."""

    class Hub:
        reachable = True

        def __init__(self):
            self.downloads = []

        def download(self, name, file, local_files_only=False):
            if local_files_only and file not in self.downloads:
                raise LocalEntryNotFoundError("not in the cache")
            if not local_files_only:
                if not self.reachable:
                    raise ConnectionError("no route\nand a long story")
                self.downloads.append(file)
            return str(stored.with_name(file))

    stand_in = Hub()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", stand_in.download)
    return stand_in


def test_a_folder_or_its_file_needs_no_hub(stored, hub):
    assert weights_file(str(stored.parent)) == weights_file(str(stored)) == stored
    assert not hub.downloads


def test_a_name_is_downloaded_once(stored, hub):
    assert weights_file("owner/model") == weights_file("owner/model") == stored
    assert hub.downloads == ["config.json", "model.safetensors"]


def test_without_the_hub_the_error_says_how_to_get_the_weights(hub):
    hub.reachable = False
    with pytest.raises(InputError, match=r"(?s)no route\nOn a.*hf download owner/model"):
        weights_file("owner/model")


@pytest.mark.parametrize("exists", [True, False])
def test_a_folder_without_weights_is_refused(exists, tmp_path, hub):
    if exists:
        (tmp_path / "vit").mkdir()
    with pytest.raises(InputError, match=r"no pretrained weights at .*vit/model\.safetensors"):
        weights_file(str(tmp_path / "vit"))
    assert not hub.downloads


def test_half_a_file_is_refused(stored):
    stored.write_bytes(stored.read_bytes()[:200])
    with pytest.raises(InputError, match="not a whole safetensors file"):
        weights_file(str(stored.parent))


def test_keras_is_not_loaded():
    check = "import sys, keras_ad.pretrained; sys.exit('keras' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
