import keras
import numpy as np
import pytest

from keras_ad.layers import CropCentring
from keras_ad.runs.folder import FoldFolder
from keras_ad.training.callbacks import EarlyStoppingAfter, History
from keras_ad.training.checkpoint import Checkpoint
from keras_ad.training.meter import Stages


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


def test_a_checkpoint_holds_an_earlier_best_with_a_weight_that_is_one_number(tmp_path):
    folder = FoldFolder(tmp_path)
    model = keras.Sequential([keras.Input((2,)), CropCentring(), keras.layers.Dense(1)])
    model.layers[0].spread.assign(3)
    model.compile(keras.optimizers.SGD(0.0), "mse", run_eagerly=True)
    model.optimizer.build(model.trainable_variables)

    def restored():
        stages, stopping = Stages(folder, None), EarlyStoppingAfter(9, 9)
        curves = History(folder.history, stages[folder.history])
        checkpoint = Checkpoint(tmp_path / "checkpoint", "key", curves, stopping, stages)
        return checkpoint.restore(model, 3), [curves, stopping, checkpoint]

    data = np.ones((2, 2)), np.ones((2, 1))
    model.fit(*data, validation_data=data, epochs=2, callbacks=restored()[1], verbose=0)
    left, (_, stopping, _) = restored()
    assert (left, stopping.best_epoch) == (range(2, 3), 0)
    assert all(map(np.array_equal, stopping.best_weights, model.get_weights()))
