"""A job on its way to another machine, as bytes that only the process which does it opens."""

import io
import os
import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from keras_ad.errors import ClusterError
from keras_ad.jobs.outcomes import attempt


def pack(function: Callable[[Any], Any], item: Any) -> bytes:
    """With our working directory, and as much of each of the job's paths as exists here."""
    paths: set[Path] = set()

    class Noting(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, Path):
                paths.add(part.absolute())
            return super().reducer_override(part)

    Noting(job := io.BytesIO()).dump((function, item))
    existing = {next(filter(os.path.exists, (path, *path.parents))) for path in paths}
    return pickle.dumps((Path.cwd(), sorted(existing), job.getvalue()))


def carry_out(parcel: bytes) -> bytes:
    directory, paths, job = pickle.loads(parcel)
    if missing := [path for path in paths if not os.access(path, os.F_OK)]:
        raise ClusterError(
            f"The worker on {socket.gethostname()} cannot see {', '.join(map(str, missing))}. "
            "Put the data and --out on a file system that every machine has at the same path."
        )
    with suppress(OSError):  # Then no path of the job's is relative, or it would be missing.
        os.chdir(directory)
    return bytes(cloudpickle.dumps(attempt(*pickle.loads(job))))
