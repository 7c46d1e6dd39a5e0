import keras
import numpy as np
import pytest

from keras_ad.training.callbacks import EarlyStoppingAfter


@pytest.mark.parametrize(
    ("losses", "last", "kept"),
    [
        ([1, 2, 2, 2, 2, 2, 2, 2, 2], 5, 1),
        ([1, 2, 2, 2, 0.5, 0.2, 2, 2, 2], 8, 6),
    ],
)
def test_a_flat_start_is_waited_out_and_the_best_epoch_is_kept(losses, last, kept):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)])
    stopping = EarlyStoppingAfter(least_epochs=5, patience=2)
    stopping.set_model(model)
    model.stop_training = False
    stopping.on_train_begin()
    for epoch, loss in enumerate(losses):
        model.set_weights([np.full((1, 1), epoch + 1)])
        stopping.on_epoch_end(epoch, {"val_loss": loss})
        if model.stop_training:
            break
    stopping.on_train_end()
    assert (epoch + 1, model.get_weights()[0].item()) == (last, kept)
