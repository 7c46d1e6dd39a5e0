"""The networks that `--model` knows: what each one sees, and how its paper trains it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keras_ad.settings.rivals import RIVALS

IMAGENET_21K = "google/vit-base-patch16-224-in21k"


@dataclass(frozen=True)
class Kind:
    title: str
    sees_slices: bool
    options: tuple[str, ...]
    """The keys of the settings' group `network` that apply to it."""
    recipe: Mapping[str, Any] = field(default_factory=dict)
    """Its defaults, where they are not the multi-ROI paper's."""
    pretrained: str | None = None
    """Its weights on the Hugging Face hub."""

    @property
    def is_vit(self) -> bool:
        return "patch" in self.options


_BLOCKS = ("width", "depth", "heads", "mlp_width")
_VIT_OPTIONS = (*_BLOCKS, "patch", "pre_logits", "trained_blocks", "weights")
_VIT_BASE = {"network.width": 768, "network.heads": 12, "network.mlp_width": 3072}
# Vi-ADiM's second stage, which its rivals share.
_ON_SLICES = {
    "inputs": ("mri",),
    "people.task": "three-class",
    "split.folds": 5,
    "training.epochs": 50,
    "training.patience": 50,
    "training.batch_size": 64,
    "training.micro_batch": 16,
    "training.weight_decay": 0.01,
    "training.clip_value": 0,
    "training.schedule": "cosine",
    "training.augment": True,
}

NETWORKS = {
    "multi-roi": Kind(
        "Multi-ROI",
        sees_slices=False,
        options=(*_BLOCKS, "tubelet", "head_widths", "dropout", "pooling_prior", "centre_crops"),
    ),
    "vi-adim": Kind(
        "Vi-ADiM",
        sees_slices=True,
        options=_VIT_OPTIONS,
        recipe=_ON_SLICES | _VIT_BASE | {"network.depth": 6, "first_stage.depth": 11},
        pretrained=IMAGENET_21K,
    ),
    **{
        # In bfloat16, TensorFlow loses most of a convolution's bias gradient on a CPU.
        name: Kind(
            rival.title,
            sees_slices=True,
            options=("weights",),
            recipe=_ON_SLICES | {"training.precision": "float32"},
            pretrained=rival.imagenet,
        )
        for name, rival in RIVALS.items()
    },
    "vit-base": Kind(
        "ViT Base",
        sees_slices=True,
        options=_VIT_OPTIONS,
        recipe=_ON_SLICES | _VIT_BASE | {"network.depth": 12, "network.pre_logits": False},
        pretrained=IMAGENET_21K,
    ),
}
