"""The network, its inputs, and how it is trained and tested. Defaults are the paper's Table 2."""

from typing import Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from keras_ad.settings.base import Section

NetworkName = Literal["multi-roi"]
Recipe = Literal["paper"]
Modality = Literal["mri", "clinical", "volumes"]
Precision = Literal["auto", "float32", "bfloat16"]
PoolingPrior = Literal["modality", "token"]

NETWORKS: tuple[str, ...] = get_args(NetworkName)
MODALITIES: tuple[Modality, ...] = get_args(Modality)


class Network(Section):
    """The keyword arguments of `MultiROITransformer` that do not follow from the data."""

    tubelet: tuple[PositiveInt, PositiveInt, PositiveInt] = (4, 4, 4)
    width: PositiveInt = 128
    depth: PositiveInt = 4
    heads: PositiveInt = 4
    mlp_width: PositiveInt = 256
    head_widths: tuple[PositiveInt, ...] = (128, 64)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    pooling_prior: PoolingPrior = "modality"
    centre_crops: bool | None = None

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class Features(Section):
    """The manifest's columns that become tokens; `None` stands for the paper's."""

    clinical: tuple[str, ...] | None = None
    volumes: tuple[str, ...] | None = None
    divide_by_icv: bool = False


class Splitting(Section):
    by: Literal["subject", "cohort", "site"] = "subject"
    folds: int = Field(default=7, ge=2)
    repeats: PositiveInt = 1
    validation_share: float = Field(default=0.15, gt=0, le=0.5)
    never_test: tuple[str, ...] = ()
    """People on whom the settings were chosen. They train and validate, but are in no test fold."""


class Training(Section):
    epochs: PositiveInt = 100
    patience: PositiveInt = 15
    least_epochs: PositiveInt = 40
    """On a small cohort the loss can stay flat for longer than the patience before it falls."""
    batch_size: PositiveInt = 6
    optimizer: Literal["adamw", "adam", "rmsprop", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-3
    clip_value: PositiveFloat = 0.5
    class_weights: bool = True
    precision: Precision = "auto"
