"""A run's plan with one thing changed. Each has one repeat, and cuts no image again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.data.splits import inseparable, split_people, split_slices
from keras_ad.evaluation.checks.findings import CannotCheck

SHUFFLED = "The labels were shuffled among the people, as a check. These models know nothing."
NO_MRI = "The network sees no MRI."


def with_shuffled_labels(plan: Plan) -> Plan:
    """All scans of one head get the same label, and the folds are balanced for the new ones."""
    rows, heads = plan.selection.rows, inseparable(plan.selection.rows)
    labels = rows["label"].groupby(heads).first()
    labels[:] = np.random.default_rng(plan.settings.seed).permutation(labels)
    selection = replace(plan.selection, rows=rows.assign(label=heads.map(labels)), rule=SHUFFLED)
    return _split_anew(_changed(replace(plan, selection=selection), {}, SHUFFLED))


def without_mri(plan: Plan) -> Plan:
    others = tuple(name for name in plan.inputs if name != "mri")
    if "mri" not in plan.inputs:
        raise CannotCheck(NO_MRI)
    if not others:
        raise CannotCheck("The MRI is the only input: see whether it beats chance and the rest.")
    if "slice" in plan.splits:
        raise CannotCheck("Split by slice, the MRI would add who each person is.")
    changes = {"inputs": others, "people.with_image": True}
    changed = _changed(plan, changes, "The audited run without its MRI, on the same folds.")
    return replace(changed, inputs=others, crops=None)


def on_the_other_split(plan: Plan) -> Plan:
    """By person for a run that was split by slice, and the reverse."""
    if not plan.on_slices:
        raise CannotCheck(NO_MRI)
    if plan.items["subject"].is_unique:
        raise CannotCheck("Each person has one slice.")
    by = "subject" if "slice" in plan.splits else "slice"
    return _split_anew(_changed(plan, {"split.by": by}, f"The audited run, split by {by}."))


def leaving_out(plan: Plan, origin: str) -> Plan:
    """Split by cohort or by site."""
    values = plan.selection.rows.reindex(columns=[origin])[origin]
    if values.isna().all():
        raise CannotCheck(f"The manifest has no {origin}.")
    if values.nunique() < 2:
        raise CannotCheck(f"Everyone has the same {origin}.")
    if "slice" in plan.splits:
        raise CannotCheck("Split by slice, its own score leaks, and is nothing to compare with.")
    if plan.settings.regions.by_fold:
        raise CannotCheck("Its regions were chosen for each of its own folds.")
    changes = {"split.by": origin, "split.holdout": False}
    return _split_anew(_changed(plan, changes, f"The audited run, split by {origin}."))


def _changed(plan: Plan, changes: Mapping[str, Any], note: str) -> Plan:
    splits, once = plan.splits[plan.splits["repeat"] == 1], dict[str, Any]({"split.repeats": 1})
    if by_fold := plan.settings.regions.by_fold:
        once["regions.by_fold"] = by_fold[: splits["fold"].max()]
    settings = plan.settings.changed({**once, **changes})
    return replace(plan, settings=settings, splits=splits, notes=[note, *plan.notes], failures=[])


def _split_anew(plan: Plan) -> Plan:
    how, classes = plan.settings.split, plan.selection.classes
    if how.by == "slice":
        return replace(plan, splits=split_slices(plan.items, classes, how, plan.settings.seed))
    return replace(plan, splits=split_people(plan.selection.rows, classes, how, plan.settings.seed))
