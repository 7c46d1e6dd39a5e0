"""The file that says what a stored folder holds, and in which format."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from keras_ad.errors import InputError
from keras_ad.files import require_format

Record = TypeVar("Record", bound=BaseModel)

OTHER_DATA = "the people, their values or their images were different"


def read_record(kind: type[Record], file: Path, remedy: str) -> Record:
    """The default of `kind.format_version` is the latest that can be read."""
    require_format(file, kind.model_fields["format_version"].default)
    try:
        return kind.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise InputError(f"{file} is damaged, or from a later keras-ad. {remedy}") from error
