"""AdamW in a few operations for each weight, where Keras takes some thirty."""

from collections.abc import Sequence

import keras
from keras import ops

from keras_ad.layers.fusing import LEAST_WIDTH, fused
from keras_ad.layers.scheduling import ON_TENSORFLOW
from keras_ad.layers.tensors import Tensor

if ON_TENSORFLOW:
    import tensorflow as tf


@keras.saving.register_keras_serializable("keras_ad")
class FusedAdamW(keras.optimizers.AdamW):
    """`keras.optimizers.AdamW`, by TensorFlow's own Adam kernel.

    A wide matrix repays more: its decay and update are compiled into one pass over memory.
    """

    @property
    def _fuses(self) -> bool:
        return ON_TENSORFLOW and not self.amsgrad and not tf.distribute.has_strategy()

    def _apply_weight_decay(self, variables: Sequence[keras.Variable]) -> None:
        if not self._fuses:
            super()._apply_weight_decay(variables)

    def _backend_update_step(
        self, gradients: Sequence[Tensor], variables: Sequence[Tensor], learning_rate: Tensor
    ) -> None:
        if not self._fuses:
            super()._backend_update_step(gradients, variables, learning_rate)
            return
        rate, step = ops.cast(learning_rate, "float32"), ops.cast(self.iterations + 1, "float32")
        constants = (self.beta_1, self.beta_2, self.epsilon)
        beta_1, beta_2, epsilon = map(tf.constant, constants)
        shared = {"lr": rate, "beta1": beta_1, "beta2": beta_2, "epsilon": epsilon}
        shared |= {"beta1_power": beta_1**step, "beta2_power": beta_2**step}
        shrinkage = self.weight_decay * rate
        for sparse_or_dense, variable in zip(gradients, variables, strict=True):
            gradient = tf.convert_to_tensor(sparse_or_dense)
            index = self._get_variable_index(variable)
            weight, momentum, velocity = (
                each[index].value
                for each in (self._trainable_variables, self._momentums, self._velocities)
            )
            decay = self.weight_decay * self._use_weight_decay(self._trainable_variables[index])
            if weight.shape.rank > 1 and weight.shape[-1] >= LEAST_WIDTH:
                state = (weight, momentum, velocity)
                fused(_update)(*state, gradient, rate, step, (*constants, decay))
                continue
            if decay:
                weight.assign_sub(weight * shrinkage, read_value=False)
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=momentum.handle, v=velocity.handle, grad=gradient, **shared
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
