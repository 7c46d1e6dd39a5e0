"""What a frozen network makes of each image, computed once for all epochs and folds."""

import hashlib
from dataclasses import replace

import keras
import numpy as np
from filelock import FileLock

from keras_ad.data.examples import Examples
from keras_ad.files import atomic, fingerprint
from keras_ad.training.job import FoldJob

EXAMPLES_AT_ONCE = 8


def with_outputs_of(frozen: keras.Model, job: FoldJob, dtype: str) -> FoldJob:
    """The job, with those outputs in place of its images. Nothing in them is learned."""
    crops, shape = job.train.crops_file, frozen.output.shape[1:]
    assert crops
    network = job.settings.network
    key = hashlib.sha256(
        fingerprint(network.heads, network.tubelet, job.train.crop_regions, shape, dtype).encode()
    )
    for weights in frozen.get_weights():
        key.update(weights.tobytes())
    path = crops.with_name(f"{crops.stem}-frozen-{key.hexdigest()[:16]}.npy")
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            everyone = replace(job.train.all_in_file(), features={})
            header = {"descr": dtype, "fortran_order": False, "shape": (len(everyone), *shape)}
            # Not through a memory map, where a full disk kills the process.
            with atomic(path) as draft, draft.open("wb") as file:
                np.lib.format.write_array_header_1_0(file, header)
                for part in everyone.in_parts(EXAMPLES_AT_ONCE):
                    file.write(frozen.predict_on_batch(part).astype(dtype).tobytes())

    def moved(examples: Examples) -> Examples:
        return replace(examples, crops_file=path, slice_shape=shape)

    return replace(
        job, train=moved(job.train), validation=moved(job.validation), test=moved(job.test)
    )
