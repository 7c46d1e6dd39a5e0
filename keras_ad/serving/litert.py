"""A model's folds for LiteRT, with weights of 8 bits, and what that changes."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from keras import ops

from keras_ad.errors import InputError
from keras_ad.jobs import cores
from keras_ad.layers import GELU, SelfAttention, SparseAttention
from keras_ad.layers.kmeans import sample_clusters
from keras_ad.layers.tensors import Tensor
from keras_ad.serving.export_record import Quantised
from keras_ad.serving.saved_model import Folds
from keras_ad.serving.signature import OUTPUT, SIGNATURE, Arrays

MOST_CHARACTERS = 300


def write_litert(folds: Folds, file: Path) -> None:
    """For one example at a time, in LiteRT's own operations. It alters the networks' layers."""
    for layer in (layer for network in folds.networks.values() for layer in network.layers):
        if isinstance(layer, SparseAttention):  # The converter confuses loops that differ in size.
            layer.kmeans = lambda points: sample_clusters((points[0],))[0][None]
        if type(layer) in (SelfAttention, SparseAttention):
            layer.call = partial(whole_attention, layer)
        elif isinstance(layer, GELU):  # LiteRT has no erf, but knows this form of it.
            layer.call = tf.nn.gelu  # type: ignore[method-assign]
    # The converter fails on a loop that two folds share.
    function = folds.mean(batch=1, shared=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], folds.module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    try:
        converted = converter.convert()
    except Exception as error:  # The converter's own class is not public.
        reason = str(error).strip().partition("\n")[0].rpartition("error: ")[2]
        raise InputError(
            f"LiteRT cannot convert this model: {reason[:MOST_CHARACTERS]}",
            advice="Try one fold with --fold, or leave out --format litert.",
        ) from error
    file.write_bytes(converted)


def compare(file: Path, saved_model: Path, inputs: Arrays, is_real: bool) -> Quantised:
    loaded = tf.saved_model.load(str(saved_model))
    exact, float_seconds = _one_by_one(loaded.signatures[SIGNATURE], inputs)
    interpreter = Interpreter(str(file), num_threads=cores())
    rough, seconds = _one_by_one(interpreter.get_signature_runner(SIGNATURE), inputs)
    changes = np.abs(rough - exact).max(1)
    if not np.isfinite(changes).all():
        raise InputError("Quantised, this model gives no numbers. Leave out --format litert.")
    return Quantised(
        size=file.stat().st_size,
        float_size=sum(part.stat().st_size for part in saved_model.rglob("*") if part.is_file()),
        seconds=seconds,
        float_seconds=float_seconds,
        cores=cores(),
        examples=len(changes),
        is_real=is_real,
        mean_change=float(changes.mean()),
        largest_change=float(changes.max()),
        other_class=int((rough.argmax(1) != exact.argmax(1)).sum()),
    )


def whole_attention(layer: SelfAttention, tokens: Tensor, training: bool = False) -> Tensor:
    """Without tiles, and with clusters as a mask: LiteRT needs every shape in advance."""
    _, count, width = tokens.shape
    values = ops.reshape(layer.value(tokens), (-1, count, layer.heads, layer.head_size))
    heads = layer.attention_weights(tokens) @ ops.swapaxes(values, 1, 2)
    return layer.merge(ops.reshape(ops.swapaxes(heads, 1, 2), (-1, count, width)))


def _one_by_one(model: Callable[..., Arrays], inputs: Arrays) -> tuple[np.ndarray, float]:
    """The probabilities, and the median time, which the slow first call does not move."""
    answers, seconds = [], []
    for values in zip(*inputs.values(), strict=True):
        example = {name: value[None] for name, value in zip(inputs, values, strict=True)}
        start = time.perf_counter()
        answers.append(np.asarray(model(**example)[OUTPUT]))
        seconds.append(time.perf_counter() - start)
    return np.concatenate(answers), float(np.median(seconds))
