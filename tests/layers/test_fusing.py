import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_ad import layers
from keras_ad.layers.fusing import LEAST_WIDTH


def gelu_and_gradient(layer, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = layer(x)
        loss = 3 * output
    return [tf.cast(result, "float32") for result in (output, tape.gradient(loss, x))]


def test_the_fused_gelu_differs_from_the_stock_one_by_rounding_alone():
    x = tf.cast(np.linspace(-6, 6, 2 * LEAST_WIDTH).reshape(2, -1), "bfloat16")
    found = gelu_and_gradient(layers.GELU(dtype="mixed_bfloat16"), x)
    expected = gelu_and_gradient(keras.layers.Activation("gelu"), tf.cast(x, "float32"))
    np.testing.assert_allclose(found, expected, rtol=2**-8, atol=1e-5)


@pytest.mark.parametrize(("policy", "compiled"), [("mixed_bfloat16", True), ("float32", False)])
def test_only_bfloat16_needs_xla(policy, compiled):
    gelu = tf.function(layers.GELU(dtype=policy))
    graph = gelu.get_concrete_function(tf.TensorSpec((None, LEAST_WIDTH))).graph
    assert ("_XlaMustCompile" in str(graph.as_graph_def())) == compiled


@pytest.mark.parametrize(
    "options",
    [{}, {"gradient_accumulation_steps": 2, "clipvalue": 0.5}, {"amsgrad": True}],
    ids=["plain", "accumulating", "amsgrad"],
)
@pytest.mark.parametrize("shape", [(5,), (1, LEAST_WIDTH)], ids=["by the kernel", "compiled"])
def test_fused_adamw_takes_the_steps_of_the_stock_one(options, shape):
    def trained(kind):
        rng = np.random.default_rng(0)
        weights = [keras.Variable(rng.normal(size=shape), dtype="float32", name=n) for n in "ab"]
        optimizer = kind(keras.optimizers.schedules.CosineDecay(0.1, 8), 0.3, **options)
        optimizer.exclude_from_weight_decay(weights[1:])
        optimizer.build(weights)
        step = tf.function(lambda gradients: optimizer.apply(tf.unstack(gradients), weights))
        for gradients in rng.normal(size=(6, 2, *shape)).astype("float32"):
            step(gradients)
        return [weight.numpy() for weight in weights]

    np.testing.assert_allclose(
        trained(layers.FusedAdamW), trained(keras.optimizers.AdamW), atol=1e-5
    )
