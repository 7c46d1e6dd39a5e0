"""A ViT's frozen blocks give the same output in every epoch and fold, so training starts after."""

import keras

from keras_ad.training.job import FoldJob
from keras_ad.training.outputs import with_outputs_of

CUT = "frozen_output"


def thawed_part(model: keras.Model) -> keras.Model:
    """What follows the frozen blocks. It shares the model's weights."""
    cut = model.get_layer(CUT).output
    cut.name = "mri"
    return keras.Model({"mri": cut}, model.output)


def with_frozen_outputs(job: FoldJob, model: keras.Model) -> FoldJob:
    """The job, with examples for `thawed_part`. Nothing is learned here, so folds may share it."""
    return with_outputs_of(keras.Model(model.input, model.get_layer(CUT).output), job, "<f2")
