import io
import json
from zipfile import ZipFile

import h5py
import keras
import numpy as np
import pytest

from keras_ad import InputError
from keras_ad.layers import Linear
from keras_ad.models import load, rival
from keras_ad.models.loading import load_weights
from keras_ad.settings.rivals import LEAST_SIZE

WEIGHTS = "model.weights.h5"
HARMLESS = {"module": "keras.backend", "class_name": "function", "config": "get_uid"}


@pytest.fixture
def file(tmp_path):
    values = keras.Input((3,))
    keras.Model(values, Linear(2)(values[:, :2])).save(tmp_path / "model.keras")
    return tmp_path / "model.keras"


def rewrite(file, member, change):
    with ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)


@pytest.mark.parametrize(
    "part",
    [
        HARMLESS,
        HARMLESS | {"registered_name": "keras_ad>Linear"},
        {"class_name": "__lambda__", "config": {"value": ""}},
        {"class_name": "Dense", "config": {}},
        {"module": "keras.layers", "class_name": "serialize", "config": {}},
        {"module": "keras_hub.layers", "class_name": "Any", "config": {}},
        {"module": "fractions", "class_name": "Fraction", "config": {}},
        *(
            {"module": "keras.layers", "class_name": name, "config": {}}
            for name in ("Lambda", "TFSMLayer", "TorchModuleWrapper", "FlaxLayer")
        ),
    ],
)
def test_only_plain_parts_are_loaded(file, part):
    def with_part(content):
        config = json.loads(content)
        config["config"]["layers"][-1]["config"]["activation"] = part
        return json.dumps(config)

    rewrite(file, "config.json", with_part)
    with pytest.raises(InputError, match="could run code"):
        load(file)


def test_weights_cannot_come_from_another_file(file, tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["bias"] = np.ones(2)

    def linked(content):
        with h5py.File(changed := io.BytesIO(content), "r+") as weights:
            del weights["layers/linear/vars/1"]
            weights["layers/linear/vars/1"] = h5py.ExternalLink(tmp_path / "other.h5", "bias")
        return changed.getvalue()

    model = load(file)
    rewrite(file, WEIGHTS, linked)
    for loading in (load, lambda file: load_weights(model, file)):
        with pytest.raises(InputError, match="damaged") as refusal:
            loading(file)
        assert "ExternalLink" in str(refusal.value.__cause__)


def test_a_damaged_file_is_named(file):
    model, whole = load(file), file.read_bytes()
    kernel = model.get_weights()[0].tobytes()
    for content in (b"", whole[:-100], whole.replace(kernel, kernel[::-1])):
        file.write_bytes(content)
        for loading in (load, lambda file: load_weights(model, file)):
            with pytest.raises(InputError, match=r"model\.keras is damaged"):
                loading(file)


@pytest.mark.smoke
@pytest.mark.parametrize(
    "name", ["convnext-tiny", "mobilenet-v3-small", "efficientnet-b0", "mobilevit-small"]
)
def test_the_rivals_unusual_parts_count_as_plain(name, tmp_path):
    rival(name, size=max(64, LEAST_SIZE), weights=None).save(tmp_path / "model.keras")
    assert load(tmp_path / "model.keras").name == name.replace("-", "_")
