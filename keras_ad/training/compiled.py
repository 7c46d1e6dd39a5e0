"""Networks ready to train. Tracing one takes seconds, so a worker's next fold uses it again."""

import math
from dataclasses import dataclass
from functools import lru_cache

import keras
from keras import ops

from keras_ad.layers import FusedAdamW
from keras_ad.settings.training import Training
from keras_ad.training.blueprint import Blueprint
from keras_ad.training.frozen import thawed_part
from keras_ad.training.tracing import trace_once

OPTIMIZERS = {
    "adamw": keras.optimizers.AdamW,
    "adam": keras.optimizers.Adam,
    "rmsprop": keras.optimizers.RMSprop,
    "sgd": keras.optimizers.SGD,
}
# Up to here, running the steps one operation at a time is quicker than tracing them.
MOST_EAGER_STEPS = 3


@dataclass(frozen=True)
class Steps:
    """How an epoch is cut up: `parts` of `size` examples make one update."""

    size: int
    parts: int
    fill_to: int
    eager: bool

    @classmethod
    def of(cls, training: Training, examples: int) -> "Steps":
        if not training.micro_batch:
            return cls(training.batch_size, parts=1, fill_to=1, eager=False)
        batch = min(training.batch_size, examples)
        parts = math.ceil(batch / training.micro_batch)
        size = math.ceil(batch / parts)
        in_all = training.epochs * parts * math.ceil(examples / (size * parts))
        return cls(size, parts, fill_to=size * parts, eager=in_all <= MOST_EAGER_STEPS)


@dataclass(frozen=True)
class Trainer:
    """All that decides a compiled training step."""

    blueprint: Blueprint
    training: Training
    policy: str
    steps: Steps
    after_frozen: bool

    def twin_of(self, model: keras.Model) -> keras.Model:
        """A compiled copy that computes under the policy, with a new optimizer's state."""
        twin = _compiled(self)
        copy_state(model, twin)
        for variable in twin.optimizer.variables:
            variable.assign(ops.zeros(variable.shape, variable.dtype))
        twin.optimizer.learning_rate = self.training.learning_rate
        return twin


def state_of(model: keras.Model) -> list[keras.Variable]:
    """Weights, and the seeds of dropout too."""
    return [variable for layer in model.layers for variable in layer.variables]


def copy_state(source: keras.Model, target: keras.Model) -> None:
    for ours, theirs in zip(state_of(source), state_of(target), strict=True):
        theirs.assign(ours)


@lru_cache(maxsize=1)
def _compiled(trainer: Trainer) -> keras.Model:
    twin = trainer.blueprint.build(trainer.policy)
    if trainer.after_frozen:
        twin = thawed_part(twin)
    twin.compile(
        _optimizer(trainer),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"],
        jit_compile=False,
        run_eagerly=trainer.steps.eager,
    )
    # A step that creates variables is traced and optimized twice.
    twin.optimizer.build(twin.trainable_variables)
    twin.compute_metrics(None, ops.zeros((1,), "int64"), ops.ones((1, trainer.blueprint.classes)))
    if not trainer.training.micro_batch:  # Its batches are filled to one size.
        trace_once(twin)
    return twin


def _optimizer(trainer: Trainer) -> keras.Optimizer:
    training, kind = trainer.training, OPTIMIZERS[trainer.training.optimizer]
    # Keras's Adam decays weights as its AdamW does, so one class stands in for both.
    if issubclass(kind, keras.optimizers.Adam) and not trainer.steps.eager:
        kind = FusedAdamW
    return kind(
        training.learning_rate,
        weight_decay=training.weight_decay,
        clipvalue=training.clip_value or None,
        gradient_accumulation_steps=trainer.steps.parts if trainer.steps.parts > 1 else None,
        **({"momentum": training.momentum} if training.optimizer == "sgd" else {}),
    )
