"""From settings and the data's shapes to a network."""

from dataclasses import dataclass

import keras

from keras_ad import models
from keras_ad.data.examples import Examples
from keras_ad.settings.networks import NETWORKS
from keras_ad.settings.study import Settings
from keras_ad.settings.training import MODALITIES, Network


@dataclass(frozen=True)
class Blueprint:
    """All that decides a network's graph."""

    model: str
    network: Network
    classes: int
    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    categories: tuple[int, ...]

    @classmethod
    def of(cls, settings: Settings, examples: Examples) -> "Blueprint":
        classes, shapes = len(settings.people.classes), tuple(examples.shapes().items())
        return cls(settings.model, settings.network, classes, shapes, examples.categories)

    def build(self, policy: str, weights: str | None = None) -> keras.Model:
        keras.config.set_dtype_policy(policy)
        kind, shapes = NETWORKS[self.model], dict(self.shapes)
        first: dict[str, int] = {name: shapes.get(name, (0,))[0] for name in MODALITIES}
        options = self.network.model_dump(include={*kind.options} - {"weights", "trained_blocks"})
        if kind.is_vit:
            options["frozen_blocks"] = self.network.frozen_blocks
        if "weights" in kind.options:
            options["weights"] = weights
        if kind.is_multimodal_2d:
            options |= {"categories": self.categories, "volumes": first["volumes"]}
        if kind.sees_slices:
            options["size"] = first["mri"]
        else:
            options |= {"regions": first.pop("mri"), "region_shape": shapes.get("mri", ())[1:]}
            options |= first
        return models.BY_NAME[self.model](classes=self.classes, **options)
