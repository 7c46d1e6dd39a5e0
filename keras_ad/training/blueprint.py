"""From settings and the data's shapes to a network."""

from dataclasses import dataclass

import keras

from keras_ad import models
from keras_ad.settings.networks import NETWORKS
from keras_ad.settings.study import Settings
from keras_ad.settings.training import Network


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

    def build(self, policy: str, weights: str | None = None) -> keras.Model:
        keras.config.set_dtype_policy(policy)
        kind, shapes = NETWORKS[self.model], dict(self.shapes)
        options = self.network.model_dump(include={*kind.options} - {"weights", "trained_blocks"})
        if kind.is_vit:
            options["frozen_blocks"] = self.network.frozen_blocks
        if kind.sees_slices:
            options |= {"size": shapes["mri"][0], "weights": weights}
        else:
            regions, *region_shape = shapes.get("mri", (0,))
            options |= {"regions": regions, "region_shape": region_shape}
            options |= {name: shapes.get(name, (0,))[0] for name in ("clinical", "volumes")}
        return models.BY_NAME[self.model](classes=self.classes, **options)
