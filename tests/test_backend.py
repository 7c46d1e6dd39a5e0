from types import SimpleNamespace

import keras
import pytest
import tensorflow as tf

from keras_ad import backend
from keras_ad.jobs import NeedsNewProcess


@pytest.mark.parametrize(
    ("model", "within", "between"), [("multi-roi", 1, 4), ("vi-adim", 4, 1), ("smmt", 4, 2)]
)
def test_the_threads_suit_the_network(model, within, between, monkeypatch):
    # TensorFlow takes its threads once a process, so the requests are only recorded.
    asked = {}
    for kind in ("intra", "inter"):
        monkeypatch.setattr(
            tf.config.threading,
            f"set_{kind}_op_parallelism_threads",
            lambda threads, kind=kind: asked.update({kind: threads}),
        )
    backend.configure(model, precision="float32", threads=4)
    assert asked == {"intra": within, "inter": between}
    assert keras.config.dtype_policy().name == "float32"


def test_a_refused_change_of_threads_is_not_hidden(monkeypatch):
    def refuse(_):
        raise RuntimeError("Inter op parallelism cannot be modified after initialization.")

    monkeypatch.setattr(tf.config.threading, "set_intra_op_parallelism_threads", lambda _: None)
    monkeypatch.setattr(tf.config.threading, "set_inter_op_parallelism_threads", refuse)
    with pytest.raises(NeedsNewProcess, match="already started with other threads"):
        backend.configure("smmt", precision="float32", threads=4)


@pytest.mark.parametrize(("theirs", "growth"), [(None, "true"), ("false", "false")])
def test_gpu_memory_grows_unless_the_user_says_otherwise(theirs, growth, monkeypatch):
    environment = {"TF_FORCE_GPU_ALLOW_GROWTH": theirs} if theirs else {}
    monkeypatch.setattr(backend, "os", SimpleNamespace(environ=environment))
    monkeypatch.setattr(backend, "_share_threads", lambda *_: None)
    backend.configure(precision="float32")
    assert environment["TF_FORCE_GPU_ALLOW_GROWTH"] == growth
