"""Going through a cohort's image files."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from keras_ad.errors import InputError
from keras_ad.jobs import Failure

Result = TypeVar("Result")


def each_image(
    function: Callable[[Path], Result], images: Sequence[Path], jobs: int
) -> Iterator[Result | Failure]:
    """In order. Threads are enough, because zlib, hashlib and SciPy release the GIL."""

    def attempt(image: Path) -> Result | Failure:
        try:
            return function(image)
        except InputError as error:
            return Failure(str(error))

    with ThreadPoolExecutor(jobs) as threads:
        yield from threads.map(attempt, images)


def voxel_hash(voxels: np.ndarray) -> str:
    return hashlib.sha256(voxels.ravel(order="F").data).hexdigest()
