"""AdamW for tens of millions of weights."""

from collections.abc import Sequence

import keras
from keras import ops

from keras_ad.layers.fusing import fused
from keras_ad.layers.scheduling import ON_TENSORFLOW
from keras_ad.layers.tensors import Tensor


@keras.saving.register_keras_serializable("keras_ad")
class FusedAdamW(keras.optimizers.AdamW):
    """`keras.optimizers.AdamW`, with each weight's decay and update compiled together."""

    @property
    def _fuses(self) -> bool:
        return ON_TENSORFLOW and not self.amsgrad

    def _apply_weight_decay(self, variables: Sequence[keras.Variable]) -> None:
        if not self._fuses:
            super()._apply_weight_decay(variables)

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if not self._fuses:
            super().update_step(gradient, variable, learning_rate)
            return
        index = self._get_variable_index(variable)
        decays = self._use_weight_decay(self._trainable_variables[index])
        fused(_update)(
            variable,
            self._momentums[index].value,
            self._velocities[index].value,
            ops.convert_to_tensor(gradient, variable.dtype, sparse=False),
            ops.cast(learning_rate, variable.dtype),
            ops.cast(self.iterations + 1, variable.dtype),
            (self.beta_1, self.beta_2, self.epsilon, self.weight_decay if decays else 0.0),
        )


def _update(
    weight: Tensor,
    momentum: Tensor,
    velocity: Tensor,
    gradient: Tensor,
    rate: Tensor,
    step: Tensor,
    constants: tuple[float, float, float, float],
) -> None:
    beta_1, beta_2, epsilon, decay = constants
    unbiased_rate = rate * ops.sqrt(1 - beta_2**step) / (1 - beta_1**step)
    momentum.assign_add((gradient - momentum) * (1 - beta_1))
    velocity.assign_add((ops.square(gradient) - velocity) * (1 - beta_2))
    change = momentum * unbiased_rate / (ops.sqrt(velocity) + epsilon)
    weight.assign_sub(weight * (decay * rate) + change)
