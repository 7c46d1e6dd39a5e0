"""Model files from anyone.

Keras's safe mode refuses code inside a file, and weights that point outside it. But it lets a file
name almost any function of Keras as an activation or a `Lambda`, and import any module of
keras_hub; and it can be switched off for the whole process. So each name is checked first.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

import keras
from keras import layers

from keras_ad.errors import InputError

PLAIN_VALUES = {
    f"__{kind}__" for kind in ("keras_tensor", "tensor", "numpy", "tuple", "slice", "ellipsis")
}
PARTS = (
    keras.Operation,
    keras.DTypePolicy,
    keras.initializers.Initializer,
    keras.regularizers.Regularizer,
    keras.constraints.Constraint,
)
CODE_WRAPPERS = (layers.Lambda, layers.TFSMLayer, layers.TorchModuleWrapper, layers.JaxLayer)


def load(path: str | Path) -> keras.Model:
    """A fold's `model.keras`. No code from the file runs.

    Raises:
        InputError: If it is damaged, or names anything but plain parts of Keras and keras-ad.
    """
    with _intact(Path(path)) as archive:
        config = json.loads(archive.read("config.json")) | {"compile_config": None}
        if foreign := [part["class_name"] for part in _parts(config) if not _is_plain(part)]:
            raise InputError(
                f"{path} is not loaded: it holds a {foreign[0]!r}, which is no part of keras-ad's "
                "networks and could run code. Use a model from `train` or `export`."
            )
        with Path(path).open("rb") as file:
            return keras.saving.load_model(file, compile=False, safe_mode=True)


def load_weights(model: keras.Model, path: Path) -> None:
    """Give a model the weights of another fold's file, of which nothing else is used."""
    with _intact(path) as archive, TemporaryDirectory() as folder:
        # Within the archive, each of HDF5's steps back would read it again from the start.
        model.load_weights(archive.extract("model.weights.h5", folder))


@contextmanager
def _intact(path: Path) -> Iterator[ZipFile]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a fold's model.keras.")
    try:
        with ZipFile(path) as archive:
            # Keras reads on past a wrong checksum.
            if member := archive.testzip():
                raise BadZipFile(member)
            yield archive
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # Each library on the way has errors of its own.
        raise InputError(
            f"{path} is damaged, or not a model of this keras-ad. Copy it again, or train anew."
        ) from error


def _parts(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict):
        if "class_name" in config:
            yield config
        config = list(config.values())
    if isinstance(config, list):
        for each in config:
            yield from _parts(each)


def _is_plain(part: dict[str, Any]) -> bool:
    name, module = part["class_name"], part.get("module") or ""
    if name in PLAIN_VALUES:
        return True
    if (registered := part.get("registered_name") or "").startswith("keras_ad>"):
        found = keras.saving.get_registered_object(registered)
        return found is not None and found.__name__ == name
    # Among the modules in use, so that the file makes nothing be imported.
    found = getattr(sys.modules.get(module), name, None)
    if module.partition(".")[0] != "keras" or not isinstance(found, type):
        return False
    return issubclass(found, PARTS) and not issubclass(found, CODE_WRAPPERS)
