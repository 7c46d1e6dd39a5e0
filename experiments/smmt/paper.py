"""SMMT's protocol, and the runs that its tables share."""

from collections.abc import Mapping
from functools import partial

from keras_ad import InputError
from keras_ad.data.plan import Plan
from keras_ad.reports.sweeps import Sweep
from keras_ad.settings.networks import NETWORKS
from keras_ad.studies.design import Changes, Paper, Scale, Variant
from keras_ad.studies.splits import on_both_splits
from keras_ad.studies.study import Study

PAPER = Paper(
    title="SMMT",
    source="Columns marked Paper are as published, on 12,680 ADNI slices, with CDR as an input.",
    protocol={"model": "smmt"},
    scales={
        "smoke": Scale(
            "5 people a class and cohort, 1 slice of 64 pixels, one split and 1 epoch, so the "
            "scores mean nothing",
            {"people.per_class": 5, "split.holdout": True, "split.repeats": 1}
            | {"slices.count": 1, "slices.size": 64}
            | {"training.epochs": 1, "training.micro_batch": 8},
        ),
        "small": Scale(
            "slices of 64 pixels, 12 epochs, 3 folds and one seed; the transformers and FusionNet "
            "are an eighth as wide, and SMMT's CNN half as wide",
            {"slices.size": 64, "training.epochs": 12, "split.folds": 3, "split.repeats": 1}
            | {"network.width": 64, "network.mlp_width": 128, "network.head_widths": (32,)}
            | {"network.cnn_widths": (16, 32, 64, 128)},
        ),
        "paper": Scale("the published protocol"),
    },
)

SHARES = (1.0, 0.8, 0.6, 0.4, 0.2)
SHARE_AXIS = "Share of the training people"
Grid = Mapping[str, Mapping[float, Variant]]


def _baseline(model: str, plan: Plan) -> Changes:
    """On SMMT's people, slices and folds, with its optimizer, and from random weights as it is."""
    ours, kind = plan.settings, NETWORKS[model]
    shared = ours.model_dump(include={"people", "slices", "features", "split", "training"})
    shared["training"]["precision"] = kind.recipe.get("training.precision", ours.training.precision)
    if kind.is_multimodal_2d:
        return {
            **shared,
            "model": model,
            "network": ours.network.model_dump(include={*kind.options}),
        }
    network = {"weights": "random"} if kind.pretrained else _addfformer_widths(ours.network.width)
    return {**shared, "model": model, "inputs": "mri", "network": network}


def _addfformer_widths(smmt_width: int) -> Changes:
    """In proportion to SMMT's 512."""
    width = 12 * max(1, smmt_width // 8)
    return {"width": width, "mlp_width": 4 * width, "filter_width": smmt_width}


def _on_share(variant: Variant, share: float, plan: Plan) -> Changes:
    return {**variant.changes_for(plan), "split.training_share": share}


def _with_cdr(plan: Plan) -> Changes:
    if "cdr" not in plan.selection.rows or plan.selection.rows["cdr"].isna().all():
        raise InputError("Nobody has a CDR.")
    clinical = plan.settings.features.clinical or plan.features.get("clinical", ())
    inputs = [*plan.inputs, "clinical"]
    return {"inputs": inputs, "features.clinical": list(dict.fromkeys([*clinical, "cdr"]))}


def _by_share(*variants: Variant) -> Grid:
    return {
        each.title: {
            share: Variant(f"{each.title}, {share:.0%}", partial(_on_share, each, share))
            for share in SHARES
        }
        for each in variants
    }


def variants_of(grid: Grid) -> list[Variant]:
    return [variant for row in grid.values() for variant in row.values()]


def sweep(study: Study, grid: Grid) -> Sweep:
    """The runs that the data and --only allow."""
    runs = {
        name: {at: study.run(each) for at, each in row.items() if each not in study.impossible}
        for name, row in grid.items()
    }
    return {name: row for name, row in runs.items() if row}


SMMT = Variant("SMMT")
THREE_MT, ADDFFORMER, FUSIONNET, VGG16 = (
    Variant(title, partial(_baseline, title.lower()))
    for title in ("3MT", "ADDFformer", "FusionNet", "VGG16")
)
ALL_NETWORKS = [SMMT, THREE_MT, ADDFFORMER, FUSIONNET, VGG16]
NETWORK_SHARES = _by_share(*ALL_NETWORKS)
ABLATION = _by_share(
    THREE_MT,
    Variant("Without sparse", {"network.attention": "dense"}),
    Variant("Without masking", {"network.mask_ratio": 0}),
    SMMT,
)
MASK_RATIOS: Grid = {
    "SMMT": {
        ratio: Variant(
            f"Mask ratio {ratio}", {"network.mask_ratio": ratio, "split.training_share": 0.4}
        )
        for ratio in (tenths / 10 for tenths in range(11))
    }
}
WHOLE_MODALITIES = Variant("SMMT masking whole modalities", {"network.masking": "modalities"})
CDR = on_both_splits(Variant("With CDR (leaks)", _with_cdr), Variant("Without CDR"))
