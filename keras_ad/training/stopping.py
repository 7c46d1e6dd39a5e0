"""When a fold has trained enough."""

import keras


class EarlyStoppingAfter(keras.callbacks.EarlyStopping):
    """Goes on to `least_epochs`, yet may keep an earlier one, unlike `start_from_epoch`."""

    def __init__(self, least_epochs: int, patience: int) -> None:
        super().__init__(restore_best_weights=True)
        self._least_epochs, self._patience = least_epochs, patience

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.patience = self._patience if epoch + 1 >= self._least_epochs else self._least_epochs
        super().on_epoch_end(epoch, logs)
