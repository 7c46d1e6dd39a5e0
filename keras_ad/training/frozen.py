"""Frozen blocks give the same output in every epoch and fold, so it is computed once."""

import hashlib
from dataclasses import replace

import keras
import numpy as np
from filelock import FileLock

from keras_ad.data.examples import Examples
from keras_ad.files import atomic
from keras_ad.training.job import FoldJob

CUT = "frozen_output"
SLICES_AT_ONCE = 8


def thawed_part(model: keras.Model) -> keras.Model:
    """What follows the frozen blocks. It shares the model's weights."""
    cut = model.get_layer(CUT).output
    cut.name = "mri"
    return keras.Model({"mri": cut}, model.output)


def with_frozen_outputs(job: FoldJob, model: keras.Model) -> FoldJob:
    """The job, with examples for `thawed_part`. Nothing is learned here, so folds may share it."""
    frozen = keras.Model(model.input, model.get_layer(CUT).output)
    slices, shape = job.train.crops_file, frozen.output.shape[1:]
    assert slices
    key = hashlib.sha256(b"%d" % job.settings.network.heads)
    for weights in frozen.get_weights():
        key.update(weights.tobytes())
    path = slices.with_name(f"{slices.stem}-frozen-{key.hexdigest()[:16]}.npy")
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            everyone = job.train.all_in_file()
            header = {"descr": "<f2", "fortran_order": False, "shape": (len(everyone), *shape)}
            # Not through a memory map, where a full disk kills the process.
            with atomic(path) as draft, draft.open("wb") as file:
                np.lib.format.write_array_header_1_0(file, header)
                for part in everyone.in_parts(SLICES_AT_ONCE):
                    file.write(frozen.predict_on_batch(part).astype("<f2").tobytes())

    def moved(examples: Examples) -> Examples:
        return replace(examples, crops_file=path, slice_shape=shape)

    return replace(
        job, train=moved(job.train), validation=moved(job.validation), test=moved(job.test)
    )
