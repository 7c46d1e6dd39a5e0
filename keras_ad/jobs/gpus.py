"""The GPUs that TensorFlow can use, found without loading it into this process."""

import ctypes
import json
import os
import subprocess
import sys
from functools import cache

VISIBLE = "CUDA_VISIBLE_DEVICES"
AMPERE = (8, 0)
QUESTION = """
import json, tensorflow as tf
gpus = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
print(json.dumps([gpu.get("compute_capability", (0, 0)) for gpu in gpus]))
"""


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
    asked = subprocess.run([sys.executable, "-c", QUESTION], capture_output=True, text=True)
    # A TensorFlow that cannot start has no GPU, and the first fold will say why.
    return [] if asked.returncode else list(map(tuple, json.loads(asked.stdout.splitlines()[-1])))
