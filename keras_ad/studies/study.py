"""Variants of one run on the same folds. Each is trained once, however many tables show it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.explanations.importance import Importance
from keras_ad.explanations.maps import ExplainedSlices
from keras_ad.explanations.sample import choose_slices
from keras_ad.jobs import Workers
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun
from keras_ad.studies.design import Changes, Scale, Variant
from keras_ad.studies.folder import StudyFolder
from keras_ad.studies.removal import scores_without
from keras_ad.studies.search import search
from keras_ad.studies.sizes import measure_runs, size_table
from keras_ad.studies.tuned import Tuned
from keras_ad.training.cost import explaining_seconds, training_seconds
from keras_ad.workflows.explain_folds import measure_importance
from keras_ad.workflows.explain_slices import PendingMaps, seconds_to_map
from keras_ad.workflows.pending import Listing, PendingRun
from keras_ad.workflows.training import train_runs


@dataclass
class Study:
    listing: Listing
    plan: Plan
    """The people and folds that the variants share."""
    scale: Scale
    folder: StudyFolder
    store: CropStore
    workers: Workers
    impossible: dict[Variant, str] = field(default_factory=dict)
    """Why the data do not allow a variant."""
    failures: list[str] = field(default_factory=list)
    _runs: dict[Variant, PendingRun] = field(default_factory=dict)

    def run(self, variant: Variant) -> FinishedRun:
        if not self._is_finished(variant):
            raise InputError(f"The run {variant.title} is not finished.")
        return FinishedRun.read(self._runs[variant].folder.path)

    def runs(self, variants: Iterable[Variant]) -> dict[str, FinishedRun]:
        """By title, all that the data allow."""
        return {each.title: self.run(each) for each in variants if each not in self.impossible}

    def plan_of(self, variant: Variant) -> Plan:
        return self._runs[variant].plan

    def importance(self, variant: Variant) -> Importance:
        run, plan = self.run(variant), self.plan_of(variant)
        return measure_importance(run, plan, self.scale.shuffles, self.workers)

    def maps(self, variant: Variant) -> ExplainedSlices:
        pending = PendingMaps.of(self.run(variant), self.plan_of(variant), self.scale.maps)
        return pending.finish(self.workers)

    def without_each_modality(self, variant: Variant) -> dict[str, dict[str, Any]]:
        return scores_without(self.run(variant), self.plan_of(variant), self.workers)

    def explaining_seconds(self, variant: Variant) -> float:
        plan, amount, workers = self.plan_of(variant), self.scale.maps, self.workers.count
        if plan.settings.kind.sees_slices:
            return seconds_to_map(plan, len(choose_slices(plan, amount)), amount, workers)
        return explaining_seconds(plan, self.scale.shuffles, workers)

    def size_table(self, runs: Mapping[str, FinishedRun]) -> ResultTable:
        plans = {run.folder.path: run.plan for run in self._runs.values()}
        planned = {title: (run, plans[run.folder.path]) for title, run in runs.items()}
        return size_table(runs, measure_runs(planned, self.workers))

    def search(self) -> Tuned:
        tuned = search(self.listing, self.plan, self.folder.search, self.workers.count)
        self.failures += tuned.failures
        return tuned

    def prepare(self, variants: Iterable[Variant]) -> list[Variant]:
        """Plan the variants and those that their choices rest on. Returns all that can be run."""
        prepared: list[Variant] = []
        for variant in variants:
            if not self._try_to_plan(variant):
                continue
            if variant.choice and all(map(self._try_to_plan, variant.choice.among)):
                prepared += variant.choice.among
                self._choose(variant)
            prepared.append(variant)
        return list(dict.fromkeys(prepared))

    def cost(self, variants: Iterable[Variant]) -> tuple[int, float]:
        """How many runs are still to train, and the seconds if no fold stops early."""
        runs = self._unfinished(variants)
        plans, left = [run.plan for run in runs], sum(run.folds_left for run in runs)
        share_left = left / max(1, sum(len(plan.folds) for plan in plans))
        return len(runs), share_left * training_seconds(plans, self.workers.count)

    def train(self, variants: Iterable[Variant]) -> None:
        waiting = [each for each in variants if self._awaits_choice(each)]
        self._train(each for each in variants if each not in waiting)
        for variant in waiting:
            self._choose(variant)
        self._train(each for each in waiting if not self._awaits_choice(each))

    def _train(self, variants: Iterable[Variant]) -> None:
        self.failures += train_runs(self._unfinished(variants), self.workers)

    def _unfinished(self, variants: Iterable[Variant]) -> list[PendingRun]:
        runs = (self._runs[each] for each in variants if not self._is_finished(each))
        return list({run.folder.path: run for run in runs}.values())

    def _is_finished(self, variant: Variant) -> bool:
        if variant not in self._runs or self._awaits_choice(variant):
            return False
        run = self._runs[variant]
        return not run.folds_left and run.folder.report.exists()

    def _awaits_choice(self, variant: Variant) -> bool:
        among = variant.choice.among if variant.choice else ()
        is_possible = all(each in self._runs for each in among)
        return is_possible and not all(map(self._is_finished, among))

    def _choose(self, variant: Variant) -> None:
        assert variant.choice
        if self._awaits_choice(variant):
            return
        among, splits = variant.choice.among, self.plan_of(variant).splits
        if not all(self.plan_of(each).splits.equals(splits) for each in among):
            raise ValueError(f"{variant.title} would be tested on people who made its choice.")
        self._plan(variant, variant.choice.decide([self.run(each) for each in among]))

    def _try_to_plan(self, variant: Variant) -> bool:
        if variant not in self._runs and variant not in self.impossible:
            try:
                self._plan(variant, chosen={})
            except InputError as error:
                self.impossible[variant] = " ".join(str(error).split())
        return variant in self._runs

    def _plan(self, variant: Variant, chosen: Changes) -> None:
        shared = self.plan.settings
        plan = self.listing.plan(
            shared.changed({**variant.changes_for(self.plan), **chosen}), self.store
        )
        own = plan.settings
        should_match = (own.people, own.split, own.seed) == (
            shared.people,
            shared.split,
            shared.seed,
        )
        if should_match and not plan.splits.equals(self.plan.splits):
            raise InputError(*plan.failures, "Its people would not be those of the other runs.")
        self._runs[variant] = PendingRun.of(self.listing, plan, self.folder.run(variant.title, own))
