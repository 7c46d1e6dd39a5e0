"""Networks ready to train. Tracing one takes seconds, so a worker's next fold uses it again."""

from dataclasses import dataclass
from functools import lru_cache

import keras
from keras import ops

from keras_ad import models
from keras_ad.settings.study import Settings
from keras_ad.settings.training import Network, Training

OPTIMIZERS = {
    "adamw": keras.optimizers.AdamW,
    "adam": keras.optimizers.Adam,
    "rmsprop": keras.optimizers.RMSprop,
    "sgd": keras.optimizers.SGD,
}


@dataclass(frozen=True)
class Blueprint:
    """All that decides a network's graph."""

    model: str
    network: Network
    classes: int
    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    @classmethod
    def of(cls, settings: Settings, shapes: dict[str, tuple[int, ...]]) -> "Blueprint":
        classes = len(settings.people.classes)
        return cls(settings.model, settings.network, classes, tuple(shapes.items()))

    def build(self, policy: str) -> keras.Model:
        keras.config.set_dtype_policy(policy)
        shapes = dict(self.shapes)
        regions, *region_shape = shapes.get("mri", (0,))
        return models.BY_NAME[self.model](
            regions=regions,
            region_shape=region_shape,
            clinical=shapes.get("clinical", (0,))[0],
            volumes=shapes.get("volumes", (0,))[0],
            classes=self.classes,
            **self.network.model_dump(),
        )


def trainer_for(
    model: keras.Model, blueprint: Blueprint, training: Training, policy: str
) -> keras.Model:
    """A compiled twin of `model` that computes under `policy`, with a new optimizer's state."""
    twin = _compiled(blueprint, training, policy)
    copy_state(model, twin)
    for variable in twin.optimizer.variables:
        variable.assign(ops.zeros(variable.shape, variable.dtype))
    twin.optimizer.learning_rate = training.learning_rate
    return twin


def copy_state(source: keras.Model, target: keras.Model) -> None:
    """Weights, and the seeds of dropout too."""
    sources, targets = (
        [variable for layer in model.layers for variable in layer.variables]
        for model in (source, target)
    )
    for ours, theirs in zip(sources, targets, strict=True):
        theirs.assign(ours)


@lru_cache(maxsize=1)
def _compiled(blueprint: Blueprint, training: Training, policy: str) -> keras.Model:
    twin = blueprint.build(policy)
    twin.compile(
        OPTIMIZERS[training.optimizer](
            training.learning_rate,
            weight_decay=training.weight_decay,
            clipvalue=training.clip_value,
        ),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"],
        jit_compile=False,
    )
    # A step that creates variables is traced and optimized twice.
    twin.optimizer.build(twin.trainable_variables)
    twin.compute_metrics(None, ops.zeros((1,), "int64"), ops.ones((1, blueprint.classes)))
    return twin
