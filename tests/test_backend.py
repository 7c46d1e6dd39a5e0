import keras
import pytest
import tensorflow as tf

from keras_ad import backend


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
