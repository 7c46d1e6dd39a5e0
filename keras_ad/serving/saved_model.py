"""The mean of a model's folds as one TensorFlow graph."""

from pathlib import Path

import keras
import tensorflow as tf

from keras_ad.models.loading import load, load_weights
from keras_ad.serving.model import StoredModel
from keras_ad.serving.signature import OUTPUT, SIGNATURE, input_shapes

Tensors = dict[str, tf.Tensor]


class Folds:
    """Each fold's weights. Folds with equally many regions share one network."""

    def __init__(self, model: StoredModel) -> None:
        self.description = model.description
        self.networks: dict[int, keras.Model] = {}
        self.weights: dict[int, list[tf.Variable]] = {}
        for fold, file in model.files.items():
            size = len(self.description.regions(fold))
            if size in self.networks:
                load_weights(self.networks[size], file)
            else:
                self.networks[size] = load(file)
            arrays = self.networks[size].get_weights()
            self.weights[fold] = [tf.Variable(array, trainable=False) for array in arrays]

    def mean(self, batch: int | None, *, shared: bool) -> tf.types.experimental.ConcreteFunction:
        """With `shared`, a network is traced and optimised once, however many folds call it."""

        def one_fold(size: int, weights: list[tf.Tensor], inputs: Tensors) -> tf.Tensor:
            network = self.networks[size]
            with keras.StatelessScope(list(zip(network.weights, weights, strict=True))):
                return network(inputs, training=False)

        if shared:
            apart = {"_noinline": True}
            one_fold = tf.function(one_fold, autograph=False, experimental_attributes=apart)

        @tf.function(autograph=False)
        def all_folds(**inputs: tf.Tensor) -> Tensors:
            if "icv" in inputs:
                inputs["volumes"] = inputs["volumes"] / inputs.pop("icv")
            answers: list[tf.Tensor] = []
            for fold, variables in self.weights.items():
                # In turn, so that memory does not grow with the folds.
                with tf.control_dependencies(answers[-1:]):
                    weights = list(map(tf.convert_to_tensor, variables))
                    regions = self.description.regions(fold)
                    own = {"mri": tf.gather(inputs["mri"], regions, axis=1)} if regions else {}
                    answers.append(one_fold(len(regions), weights, inputs | own))
            return {OUTPUT: tf.add_n(answers) / len(answers)}

        shapes = input_shapes(self.description)
        specs = {name: tf.TensorSpec((batch, *shape), name=name) for name, shape in shapes.items()}
        return all_folds.get_concrete_function(**specs)

    def module(self) -> tf.Module:
        """What owns the weights in a file."""
        module = tf.Module()
        module.folds = {f"fold_{fold}": list(weights) for fold, weights in self.weights.items()}
        return module


def write_saved_model(folds: Folds, folder: Path) -> None:
    signatures = {SIGNATURE: folds.mean(batch=None, shared=True)}
    # The gradients take longer to trace than the network, and only training needs them.
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(folds.module(), str(folder), signatures, options)
