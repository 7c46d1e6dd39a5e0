"""Vi-ADiM's protocol, and the runs that its tables share."""

from functools import partial

from keras_ad.data.plan import Plan
from keras_ad.explanations.sample import Amount
from keras_ad.settings.networks import NETWORKS
from keras_ad.settings.rivals import RIVALS
from keras_ad.studies.design import Changes, Paper, Scale, Variant
from keras_ad.studies.splits import on_both_splits

PAPER = Paper(
    title="Vi-ADiM",
    source="Columns marked Paper are as published, on 5,154 slices of 199 ADNI people, by slice.",
    protocol={"model": "vi-adim"},
    scales={
        "smoke": Scale(
            "3 people a class and cohort, 2 slices of 64 pixels, one split, 1 epoch and random "
            "weights, so the scores mean nothing",
            {"people.per_class": 3, "split.holdout": True, "training.epochs": 1}
            | {"slices.count": 2, "slices.size": 64, "network.weights": "random"},
            maps=Amount(people=1, slices=1, evaluations=24),
        ),
        "small": Scale(
            "slices of 128 pixels, 20 epochs in batches of 32 and no augmentation; a ViT trains "
            "only its last block, without a first stage",
            {"slices.size": 128, "network.trained_blocks": 1, "first_stage.depth": 0}
            | {"training.epochs": 20, "training.batch_size": 32, "training.micro_batch": 32}
            | {"training.augment": False},
        ),
        "paper": Scale("the published protocol", maps=Amount(people=5)),
    },
)

ALONE = {"first_stage": {"depth": 0}}


def _with_sgd(depth: int, changes: Changes, plan: Plan) -> Changes:
    """The first stage as a network of its own. The paper's 12 blocks have no pre-logits layer."""
    return {**plan.settings.first_stage.alone(depth), "network.pre_logits": depth < 12, **changes}


def _rival(name: str, plan: Plan) -> Changes:
    """With Vi-ADiM's optimizer and schedule. Only a ViT can use its weights too."""
    ours = plan.settings.network
    network = {"weights": "random"} if ours.weights == "random" else {}
    if NETWORKS[name].is_vit:
        network = {"weights": ours.weights, "trained_blocks": ours.trained_blocks}
    return {**ALONE, "model": name, "network": network}


VI_ADIM = on_both_splits(Variant("Vi-ADiM"))
AUGMENTATION = on_both_splits(
    Variant("Not augmented", partial(_with_sgd, 12, {"training.augment": False})),
    Variant("Augmented", partial(_with_sgd, 12, {"training.augment": True})),
)
SGD_DEPTHS = on_both_splits(
    *(Variant(f"SGD, {depth} blocks", partial(_with_sgd, depth, {})) for depth in range(8, 13))
)
ADAMW_DEPTHS = on_both_splits(
    *(Variant(f"AdamW, {depth} blocks", ALONE | {"network.depth": depth}) for depth in (4, 5, 6))
)
HELD_OUT = on_both_splits(Variant("Vi-ADiM 8:1:1", {"split.holdout": True}))
ALL_RIVALS = on_both_splits(
    *(Variant(NETWORKS[name].title, partial(_rival, name)) for name in [*RIVALS, "vit-base"])
)
BY_PERSON = VI_ADIM[1]
