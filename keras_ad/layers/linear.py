"""A dense layer that can be trained in bfloat16."""

import keras
from keras import layers, ops

from keras_ad.layers.tensors import Tensor


@keras.saving.register_keras_serializable("keras_ad")
class Linear(layers.Dense):
    """`Dense`, with its bias added by a plain sum.

    On a CPU, TensorFlow adds up the gradient of its own bias operation in bfloat16, which loses
    most of it over thousands of tokens. That of a plain sum is added up in float32.
    """

    def call(self, tokens: Tensor) -> Tensor:
        # On plain rows, TensorFlow adds the bias inside the product.
        rows = ops.matmul(ops.reshape(tokens, (-1, tokens.shape[-1])), self.kernel) + self.bias
        return self.activation(ops.reshape(rows, (*ops.shape(tokens)[:-1], self.units)))
