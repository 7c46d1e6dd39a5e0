"""Finding or downloading pretrained weights, without loading Keras."""

import re
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from keras_ad.errors import InputError

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def weights_file(name_or_folder: str) -> Path:
    """The `model.safetensors` of a folder, or of a model on the Hugging Face hub.

    The hub is asked only if the file is not in its local cache. A model's `config.json` is
    downloaded beside it.
    """
    folder = Path(name_or_folder).expanduser()
    if folder.exists() or not _HUB_NAME.fullmatch(name_or_folder):
        path = folder if folder.is_file() else folder / WEIGHTS_FILE
    else:
        path = _from_hub(name_or_folder)
    if not path.is_file():
        raise InputError(
            f"There are no pretrained weights at {path}.",
            advice=f"Name a folder that holds {WEIGHTS_FILE} and {CONFIG_FILE}, or a model on the "
            "Hugging Face hub as OWNER/MODEL.",
        )
    try:
        with safe_open(path, "numpy"):
            return path
    except (SafetensorError, OSError) as error:
        raise InputError(
            f"{path} is not a whole safetensors file ({error}). Delete it and download it again."
        ) from error


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    def fetch(file: str) -> Path:
        with suppress(LocalEntryNotFoundError):
            return Path(hf_hub_download(name, file, local_files_only=True))
        return Path(hf_hub_download(name, file))

    try:
        fetch(CONFIG_FILE)
        return fetch(WEIGHTS_FILE)
    except Exception as error:  # The hub's errors and its HTTP client's share no other base.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The pretrained weights {name!r} are not a folder here, and could not be downloaded "
            f"from the Hugging Face hub: {reason}",
            advice="On a machine that reaches the hub, run\n"
            f"  hf download {name} {WEIGHTS_FILE} {CONFIG_FILE} --local-dir FOLDER\n"
            "then copy FOLDER here and give its path as the weights.",
        ) from error
