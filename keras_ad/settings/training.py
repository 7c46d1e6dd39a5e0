"""The network, its inputs, and how it is trained and tested. Defaults are the paper's Table 2."""

from typing import Any, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from keras_ad.settings.base import Section

Recipe = Literal["paper", "best"]
Modality = Literal["mri", "clinical", "volumes"]
Precision = Literal["auto", "float32", "bfloat16"]
PoolingPrior = Literal["modality", "token"]
Attention = Literal["dense", "sparse"]
Masking = Literal["dimensions", "modalities"]

MODALITIES: tuple[Modality, ...] = get_args(Modality)


class Network(Section):
    """What does not follow from the data. Each network takes only some of these."""

    tubelet: tuple[PositiveInt, PositiveInt, PositiveInt] = (4, 4, 4)
    width: PositiveInt = 128
    depth: PositiveInt = 4
    heads: PositiveInt = 4
    mlp_width: PositiveInt = 256
    head_widths: tuple[PositiveInt, ...] = (128, 64)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    pooling_prior: PoolingPrior = "modality"
    centre_crops: bool | None = None
    patch: PositiveInt = 16
    pre_logits: bool = True
    trained_blocks: NonNegativeInt = 0
    """How many of the last blocks are trained; 0 for the whole network."""
    weights: str = Field(default="pretrained", min_length=1)
    """Or "random", a folder, or a model on the Hugging Face hub."""
    attention: Attention = "dense"
    cnn_widths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (32, 64, 128, 256)
    masking: Masking = "dimensions"
    mask_ratio: float = Field(default=0.0, ge=0, le=1)
    filter_width: PositiveInt = 512
    filter_blocks: PositiveInt = 19
    fusion_blocks: PositiveInt = 2

    @property
    def frozen_blocks(self) -> int:
        return max(0, self.depth - self.trained_blocks) if self.trained_blocks else 0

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
    apoe: Literal["e4-count", "genotype"] = "e4-count"


class Splitting(Section):
    by: Literal["subject", "cohort", "site", "slice"] = "subject"
    folds: int = Field(default=7, ge=2)
    repeats: PositiveInt = 1
    validation_share: float = Field(default=0.15, gt=0, le=0.5)
    never_test: tuple[str, ...] = ()
    """People on whom the settings were chosen. They train and validate, but are in no test fold."""
    holdout: bool = False
    """One split of 8:1:1, in place of folds."""
    training_share: float = Field(default=1.0, gt=0, le=1)
    """Of each fold's training and validation people. A smaller share lies within a larger one."""

    @model_validator(mode="after")
    def _holds_out_once(self) -> Self:
        if self.holdout and (self.repeats > 1 or self.by in ("cohort", "site")):
            raise ValueError("holdout splits once, by subject or by slice; unset repeats or by")
        return self


class Training(Section):
    epochs: PositiveInt = 100
    patience: PositiveInt = 15
    least_epochs: PositiveInt = 40
    """On a small cohort the loss can stay flat for longer than the patience before it falls."""
    batch_size: PositiveInt = 6
    micro_batch: NonNegativeInt = 0
    """The most examples in memory at once: a larger batch adds up its parts' gradients."""
    optimizer: Literal["adamw", "adam", "rmsprop", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-3
    momentum: float = Field(default=0.0, ge=0, lt=1)
    """Of SGD."""
    clip_value: NonNegativeFloat = 0.5
    schedule: Literal["constant", "cosine"] = "constant"
    augment: bool = False
    class_weights: bool = True
    precision: Precision = "auto"

    @property
    def examples_at_once(self) -> int:
        return min(self.batch_size, self.micro_batch or self.batch_size)


class FirstStage(Section):
    """Vi-ADiM first trains a deeper network with SGD, and starts from its first blocks."""

    depth: NonNegativeInt = 0
    """0 for no first stage."""
    learning_rate: PositiveFloat = 0.01
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 5e-5

    def alone(self, depth: int) -> dict[str, Any]:
        """The changes that make this stage, at some depth, a run of its own."""
        optimizer = {f"training.{key}": value for key, value in self if key != "depth"}
        network = {"network.depth": depth, "first_stage": {"depth": 0}}
        return optimizer | network | {"training.optimizer": "sgd"}
