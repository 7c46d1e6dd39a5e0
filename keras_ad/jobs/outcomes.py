"""How a job can end, short of a result."""

import errno
import os
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from keras_ad.errors import InputError
from keras_ad.files import is_machine_fault

Item = TypeVar("Item")
Result = TypeVar("Result")

# HDF5, TensorFlow and ITK quote the system's words in errors of their own. NumPy only counts bytes.
FULL_DISK = re.compile(
    rf"{os.strerror(errno.ENOSPC)}|{os.strerror(errno.EDQUOT)}|\d+ requested and \d+ written"
)


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a job that raised or died."""

    reason: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        return cls(
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )


class NeedsNewProcess(RuntimeError):
    """What this process has done already stands in the way. A worker is then replaced."""


def attempt(function: Callable[[Item], Result], item: Item) -> Result | Failure:
    """In a worker. A full or failing disk is not the job's fault, and would fail the others too."""
    try:
        return function(item)
    except NeedsNewProcess:
        raise
    except Exception as error:
        if is_machine_fault(error):
            raise
        if not FULL_DISK.search("".join(traceback.format_exception(error))):
            return Failure.of(error)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
