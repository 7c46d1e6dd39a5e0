"""A variant split by slice, as the 2D papers do, and by person."""

from dataclasses import replace
from functools import partial

from keras_ad.data.plan import Plan
from keras_ad.reports.slice_results import SPLITS
from keras_ad.studies.design import Changes, Variant


def on_both_splits(*variants: Variant) -> list[Variant]:
    return [
        replace(variant, title=f"{variant.title}, {words}", changes=partial(_split, variant, by))
        for variant in variants
        for by, words in SPLITS.items()
    ]


def _split(variant: Variant, by: str, plan: Plan) -> Changes:
    return {**variant.changes_for(plan), "split.by": by}
