import keras
import numpy as np
import tensorflow as tf

from keras_ad.training.tracing import trace_once


def test_one_trace_learns_what_keras_does_from_batches_of_any_size():
    values = np.random.default_rng(0).normal(size=(7, 2)).astype("float32")
    feed = tf.data.Dataset.from_tensor_slices((values, values.sum(1))).batch(3)

    def fitted(prepare):
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, None, True, "zeros")])
        model.compile("sgd", "mse", jit_compile=False)
        prepare(model)
        history = model.fit(feed, validation_data=feed, epochs=2, shuffle=False, verbose=0).history
        return model, [history["loss"], history["val_loss"]]

    (ours, our_losses), (_, stock_losses) = fitted(trace_once), fitted(lambda _: None)
    np.testing.assert_allclose(our_losses, stock_losses, rtol=1e-6)
    assert ours.train_function.experimental_get_tracing_count() == 1
    assert ours.test_function.experimental_get_tracing_count() == 1
