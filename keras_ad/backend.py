"""Threads and precision, chosen for the network and the processor or GPU."""

import os

from keras_ad.errors import InputError
from keras_ad.jobs import NeedsNewProcess, cores, has_bfloat16
from keras_ad.settings.networks import NETWORKS
from keras_ad.settings.training import Precision


def configure(
    model: str = "multi-roi", *, precision: Precision = "auto", threads: int | None = None
) -> None:
    """Set threads and precision for a network as the commands do.

    Call it before TensorFlow's first operation.

    Args:
        model: The network's name.
        precision: "auto" is bfloat16, with float32 weights, where the GPU or processor multiplies
            it natively, and float32 elsewhere and for Vi-ADiM's rivals.
        threads: How many threads to compute on; by default one a core.

    Raises:
        RuntimeError: If TensorFlow has already started with other threads.
    """
    if model not in NETWORKS:
        raise InputError(f"There is no network {model!r}. Choose from: {', '.join(NETWORKS)}.")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise the first process takes all of a GPU's memory.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    import keras

    if keras.backend.backend() == "tensorflow":
        _share_threads(model, threads or cores())
    if precision == "auto":
        precision = NETWORKS[model].recipe.get("training.precision", precision)
    bfloat16 = chosen_precision(precision) == "bfloat16"
    keras.config.set_dtype_policy("mixed_bfloat16" if bfloat16 else "float32")


def chosen_precision(precision: Precision) -> str:
    if precision != "auto":
        return precision
    return "bfloat16" if has_bfloat16() else "float32"


def _share_threads(model: str, threads: int) -> None:
    import tensorflow as tf

    # The multi-ROI network's attention heads run side by side, each in its core's cache. The others
    # are a chain of large products, each of which can use every thread; SMMT also has many small
    # ones, for its clusters.
    within, between = (1, threads) if model == "multi-roi" else (threads, 1)
    if NETWORKS[model].is_multimodal_2d:
        between = min(2, threads)
    try:
        tf.config.threading.set_intra_op_parallelism_threads(within)
        tf.config.threading.set_inter_op_parallelism_threads(between)
    except RuntimeError as error:
        raise NeedsNewProcess(
            "TensorFlow has already started with other threads. "
            "Call keras_ad.configure() before building or loading any model."
        ) from error
