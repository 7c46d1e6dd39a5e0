"""The networks that `--model` knows: what each one sees, and how its paper trains it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keras_ad.settings.regions import REGION_PAIRS
from keras_ad.settings.rivals import RIVALS
from keras_ad.settings.training import MODALITIES, Modality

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
    takes: tuple[Modality, ...] = ("mri",)
    usually: tuple[Modality, ...] = ("mri",)
    """Its inputs by default, as far as the manifest has them."""
    clinical: tuple[str, ...] = ("age", "sex", "mmse")
    """Its paper's clinical values."""

    @property
    def best(self) -> Mapping[str, Any]:
        """The defaults of `--recipe best`, where they are not its paper's."""
        best: dict[str, Any] = {"training.precision": "float32"}
        if not self.sees_slices:
            best["regions.names"] = REGION_PAIRS
        elif "slices.count" not in self.recipe:
            best |= {"slices.count": 6, "slices.mni_z": (-28, 12)}
        if self.is_vit:
            best["network.depth"] = 7  # Its feature map is what goes into its last block.
        return best

    @property
    def is_multimodal_2d(self) -> bool:
        """Such a network tells numbers from categories, and can do without an image."""
        return self.sees_slices and "clinical" in self.takes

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
# SMMT's Table I, which its baselines share. It has no early stopping.
_TABLE_I = {
    "people.visits": "all",
    "slices.size": 256,
    "slices.count": 4,
    "slices.mni_z": (-24, 0),
    "split.folds": 5,
    "split.repeats": 5,
    "training.epochs": 50,
    "training.patience": 50,
    "training.batch_size": 8,
    "training.optimizer": "adam",
    "training.learning_rate": 1e-3,
    "training.weight_decay": 0,
    "training.clip_value": 0,
}
_ENCODERS = {"features.apoe": "genotype", "network.width": 512, "network.head_widths": (256,)}
_CASCADE = _ENCODERS | {"network.depth": 1, "network.heads": 8, "network.mlp_width": 1024}
_CASCADE_OPTIONS = (*_BLOCKS, "cnn_widths", "head_widths")


def _multimodal_2d(title: str, options: tuple[str, ...], recipe: Mapping[str, Any]) -> Kind:
    return Kind(
        title,
        sees_slices=True,
        options=options,
        recipe={**_TABLE_I, **recipe},
        takes=MODALITIES,
        usually=("mri", "clinical"),
        clinical=("mmse", "faq", "age", "sex", "apoe"),
    )


NETWORKS = {
    "multi-roi": Kind(
        "Multi-ROI",
        sees_slices=False,
        options=(
            *_BLOCKS,
            *("tubelet", "head_widths", "dropout", "pooling_prior", "centre_crops", "attention"),
        ),
        takes=MODALITIES,
        usually=MODALITIES,
    ),
    "vi-adim": Kind(
        "Vi-ADiM",
        sees_slices=True,
        options=_VIT_OPTIONS,
        recipe=_ON_SLICES | _VIT_BASE | {"network.depth": 6, "first_stage.depth": 11},
        pretrained=IMAGENET_21K,
    ),
    "smmt": _multimodal_2d(
        "SMMT",
        (*_CASCADE_OPTIONS, "attention", "masking", "mask_ratio"),
        _CASCADE | {"network.attention": "sparse", "network.mask_ratio": 0.3},
    ),
    "3mt": _multimodal_2d("3MT", _CASCADE_OPTIONS, _CASCADE),
    "fusionnet": _multimodal_2d("FusionNet", ("width", "cnn_widths", "head_widths"), _ENCODERS),
    "addfformer": Kind(
        "ADDFformer",
        sees_slices=True,
        options=(*_BLOCKS, "filter_width", "filter_blocks", "fusion_blocks"),
        recipe=_TABLE_I
        | _VIT_BASE
        | {"inputs": ("mri",), "slices.size": 224, "network.depth": 12}
        | {"training.precision": "float32"},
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
