"""Silence for libraries that print from C++, where `contextlib.redirect_stderr` cannot reach."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STDOUT, STDERR = 1, 2


@contextmanager
def silenced() -> Iterator[None]:
    originals = {stream: os.dup(stream) for stream in (STDOUT, STDERR)}
    flush_c_streams = ctypes.CDLL(None).fflush
    flush_c_streams(None)
    try:
        with Path(os.devnull).open("w") as nowhere:
            for stream in originals:
                os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        flush_c_streams(None)
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
