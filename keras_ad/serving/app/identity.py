"""Which model it is, by its weights, wherever it lies."""

from functools import cache
from pathlib import Path

from keras_ad.files import file_hash, fingerprint
from keras_ad.serving.model import StoredModel


def model_fingerprint(model: StoredModel) -> str:
    return fingerprint(
        {fold: _hash(file, file.stat().st_ctime_ns) for fold, file in model.files.items()}
    )


@cache
def _hash(file: Path, version: int) -> str:
    return file_hash(file)
