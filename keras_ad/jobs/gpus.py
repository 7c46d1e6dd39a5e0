"""The GPUs that TensorFlow can use, found without loading it into this process."""

import ctypes
import os
from functools import cache

from keras_ad.jobs.process import Process
from keras_ad.quiet import silenced

VISIBLE = "CUDA_VISIBLE_DEVICES"
AMPERE = (8, 0)


def usable_gpus() -> dict[str, bool]:
    """Whether each has bfloat16, by its name in `CUDA_VISIBLE_DEVICES`."""
    listed = os.environ.get(VISIBLE)
    if listed in ("", "-1") or not _has_driver():
        return {}
    capabilities = _ask_tensorflow()
    names = listed.split(",") if listed else map(str, range(len(capabilities)))
    # CUDA reads the list as far as its first mistake.
    return {name.strip(): each >= AMPERE for name, each in zip(names, capabilities, strict=False)}


@cache
def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _ask_tensorflow() -> list[tuple[int, int]]:
    """The driver would also list GPUs for which TensorFlow lacks CUDA's libraries."""
    process = Process({})
    try:
        return process.call(_capabilities).result()
    finally:
        process.end()


def _capabilities() -> list[tuple[int, int]]:
    with silenced():
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
        details = map(tf.config.experimental.get_device_details, gpus)
        return [each.get("compute_capability", (0, 0)) for each in details]
