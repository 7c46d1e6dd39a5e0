"""The multi-ROI paper's protocol, and the runs that its tables share."""

import math
from functools import partial

from keras_ad import InputError
from keras_ad.data.crops import common_space
from keras_ad.data.plan import Plan
from keras_ad.reports.cells import spelled
from keras_ad.settings.regions import PAPER_REGIONS, REGION_PAIRS, WHOLE_BRAIN
from keras_ad.studies.design import Changes, Choice, Paper, Scale, Variant
from keras_ad.studies.hemispheres import choose_hemispheres

PAPER = Paper(
    title="Multi-ROI 3D vision transformer",
    source="Columns marked Paper are as published, on 420 people of ADNI, AIBL and OASIS.",
    protocol={"people.balance": True},
    scales={
        "smoke": Scale(
            "6 people a class and cohort, 2 folds, 1 epoch, so the scores mean nothing",
            {"people.per_class": 6, "split.folds": 2, "training.epochs": 1, "search.share": 0.5},
            shuffles=1,
        ),
        "small": Scale(
            "crops of 12x16x16 voxels and 50 epochs, not the paper's 25x32x32 and 100",
            {"regions.shape": (12, 16, 16), "training.epochs": 50},
        ),
        "paper": Scale("the published protocol"),
    },
)


def _with_mri(plan: Plan) -> Changes:
    if not plan.crops:
        raise InputError("There is no MRI among the inputs.")
    return {}


def _without_mri(plan: Plan) -> Changes:
    if not plan.features:
        raise InputError("There are no clinical values or volumes.")
    return {"inputs": list(plan.features)}


def _one_region(name: str, changes: Changes, plan: Plan) -> Changes:
    if not plan.crops or common_space(plan.selection.rows) != "mni":
        raise InputError("The atlas regions need images in MNI space, as `preprocess` makes them.")
    if plan.settings.regions.names != PAPER_REGIONS or plan.settings.regions.by_fold:
        raise InputError("The settings have chosen the regions already.")
    return {"regions.names": [name], **changes}


def _whole_brain(plan: Plan) -> Changes:
    """As many tubelets as the regions have together, in a brain's proportions: 12 x 16 x 12."""
    _with_mri(plan)
    tokens = len(plan.regions(1)) * math.prod(plan.settings.tubelet_grid)
    side = (tokens / 36) ** (1 / 3)
    sizes = zip((3, 4, 3), plan.settings.network.tubelet, strict=True)
    shape = [max(1, round(side * part)) * voxels for part, voxels in sizes]
    return {"regions": {"names": [WHOLE_BRAIN], "shape": shape}}


SINGLE = [Variant(spelled(name), partial(_one_region, name, {})) for name in REGION_PAIRS]
SINGLE_MRI_ONLY = [
    Variant(f"{spelled(name)}, MRI only", partial(_one_region, name, {"inputs": "mri"}))
    for name in REGION_PAIRS
]
HEMISPHERES = Choice(SINGLE, choose_hemispheres)

FULL = Variant("Full", choice=HEMISPHERES)
WITH_REGIONS = Variant("Full", _with_mri, choice=HEMISPHERES)
MRI_ONLY = Variant("MRI only", {"inputs": "mri"}, choice=HEMISPHERES)
TABULAR_ONLY = Variant("Tabular only", _without_mri)
NO_REGIONS = Variant("Whole brain", _whole_brain)
ABLATION = [FULL, MRI_ONLY, TABULAR_ONLY, NO_REGIONS]
