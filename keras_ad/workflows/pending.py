"""What a run writes before its folds are trained, and after."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_ad.backend import chosen_precision
from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.cohorts.people.demographics import demographics
from keras_ad.cohorts.people.labels import with_classes
from keras_ad.cohorts.people.pooling import overlap_warning
from keras_ad.cohorts.people.summary import class_counts
from keras_ad.cohorts.tables.table import write_table
from keras_ad.data.crops import CropStore
from keras_ad.data.features import giving_away
from keras_ad.data.plan import Plan, prepare_run, shared_heads
from keras_ad.errors import InputError
from keras_ad.evaluation.baselines import baseline_predictions
from keras_ad.evaluation.checks.quick import quick_checks
from keras_ad.evaluation.predictions import by_person, example_table, fold_scores, summarize
from keras_ad.files import atomic, file_hash, read_json, write_json
from keras_ad.imaging.overrules import require_applied
from keras_ad.jobs import Workers
from keras_ad.progress import say
from keras_ad.reports.inputs import draw_inputs
from keras_ad.reports.pages import png
from keras_ad.reports.run_page import write_run_page
from keras_ad.reports.stamps import SLICE_LEAK
from keras_ad.runs.energy import energy_summary
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.folder import RunConfig, RunFolder, versions
from keras_ad.settings.study import Settings
from keras_ad.training.cross_validation import fold_jobs, fold_probabilities
from keras_ad.training.job import FoldJob
from keras_ad.training.weights import require_weights
from keras_ad.workflows.describing import describe
from keras_ad.workflows.evidence import (
    AUDIT_PAGE,
    AUDIT_RECORD,
    baseline_values,
    checks_with_images,
    run_evidence,
    side_by_side,
)


@dataclass(frozen=True)
class Listing:
    """A manifest, read once for any number of runs."""

    path: Path
    rows: pd.DataFrame
    excluded: pd.DataFrame

    @classmethod
    def read(cls, path: Path) -> Self:
        rows, excluded = read_manifest(path), read_exclusions(path)
        require_applied(path, rows, excluded)
        return cls(path, rows, excluded)

    def completed(self, settings: Settings) -> Settings:
        """With the classes named, where they are the values of a column."""
        return settings.model_copy(update={"people": with_classes(settings.people, self.rows)})

    def plan(self, settings: Settings, store: CropStore) -> Plan:
        return prepare_run(self.rows, self.completed(settings), store)


@dataclass(frozen=True)
class PendingRun:
    folder: RunFolder
    plan: Plan
    config: RunConfig
    excluded: pd.DataFrame

    @classmethod
    def of(cls, listing: Listing, plan: Plan, folder: RunFolder) -> Self:
        config = _config(listing.path, plan)
        try:
            folder.require_same_data(config.data_fingerprint, plan.splits["subject"])
        except InputError as error:  # An earlier release may have parted them.
            raise error.after(*shared_heads(plan.selection.rows)) from error
        if not (is_done := all(folder.fold(fold).is_done for fold in plan.folds)):
            require_weights(plan.settings)
        if folder.has_results:
            stored = folder.read_config()
            config.precision = stored.precision  # On another machine, `auto` may mean another.
            if is_done:
                config.versions = stored.versions
        return cls(folder, plan, config, pd.concat([listing.excluded, plan.selection.excluded]))

    @property
    def folds_left(self) -> int:
        return sum(not self.folder.fold(fold).is_done for fold in self.plan.folds)

    def jobs(self, workers: Workers) -> list[FoldJob]:
        plan, precision = self.plan, self.config.precision
        if self.folds_left and precision != chosen_precision(plan.precision):
            say(f"The finished folds were trained in {precision}, and so will any others be.")
            plan = replace(plan, settings=plan.settings.changed({"training.precision": precision}))
        return fold_jobs(self.folder, plan, workers)

    def begin(self) -> None:
        self.folder.remove_summaries()
        if self.folds_left:
            for name in (AUDIT_PAGE, AUDIT_RECORD):  # They would be of other models.
                (self.folder.path / name).unlink(missing_ok=True)
        self.folder.write_config(self.config)
        write_table(self.plan.splits, self.folder.splits)
        write_table(self.excluded, self.folder.excluded)
        if self.plan.crops:
            with atomic(self.folder.regions) as draft:
                draft.write_bytes(png(draw_inputs(self.plan)))

    def finish(self) -> None:
        """Once every fold is done: the predictions, the metrics and the page."""
        plan, folder, classes = self.plan, self.folder, self.config.classes
        examples = example_table(plan.items, plan.splits, fold_probabilities(folder, plan), classes)
        predictions = by_person(examples, classes)
        write_table(predictions, folder.predictions)
        rows, labels = plan.selection.rows, plan.selection.label_columns
        values, splits = (
            baseline_values(rows, side_by_side(plan.tables), labels),
            plan.splits_by_person(),
        )
        baselines = {
            name: baseline_predictions(rows, table, splits, classes)
            for name, table in values.items()
        }
        metrics = _metrics(predictions, baselines, values, self.config)
        if plan.on_slices:
            write_table(examples, folder.slice_predictions)
            metrics["weights"] = self.config.weights or "random"
            metrics["slices"] = fold_scores(examples, classes)
        if plan.settings.split.holdout:
            given = {1: np.array(read_json(folder.fold(1).validation_probabilities))}
            validated = example_table(plan.items, plan.splits, given, classes, "validation")
            write_table(validated, folder.validation_predictions)
        folds = {number: folder.fold(number) for number in plan.folds}
        metrics["energy"] = energy_summary(folds, plan.settings.energy.carbon_intensity)
        describe(plan, self.config, folder, self.config.manifest).write(folder.path)
        write_json(folder.metrics, metrics)
        self._write_page(baselines)

    def _write_page(self, baselines: dict[str, pd.DataFrame]) -> None:
        run, plan = FinishedRun.read(self.folder.path), self.plan
        evidence = run_evidence(run, plan.selection, baselines)
        if plan.needs_images:
            write_run_page(run, checks_with_images(evidence, plan.selection.rows, plan.alike))
        else:
            write_run_page(run, quick_checks(evidence))


def remarks_on(plan: Plan) -> list[str]:
    people = class_counts(plan.selection, plan.settings.people, with_reasons=False)
    return plan.failures + people + leaks_of(plan) + plan.notes


def leaks_of(plan: Plan) -> list[str]:
    given_away = giving_away(chain(*plan.features.values()), plan.selection.label_columns)
    leaks = [f"The input {name} gives the label away: these scores leak." for name in given_away]
    leaks += [SLICE_LEAK] * (plan.settings.split.by == "slice")
    return [*leaks, *filter(None, [overlap_warning(plan.selection.rows)])]


def _config(manifest: Path, plan: Plan) -> RunConfig:
    return RunConfig(
        versions=versions(),
        manifest=manifest.resolve(),
        manifest_sha256=file_hash(manifest),
        data_fingerprint=plan.fingerprint(),
        settings=plan.settings,
        classes=plan.settings.people.classes,
        label_rule=plan.selection.rule,
        cohorts=plan.selection.people_by_cohort().to_dict("index"),
        demographics=demographics(plan.selection),
        qc_failures=plan.selection.qc_failures,
        inputs=plan.inputs,
        features={name: list(table) for name, table in plan.features.items()},
        layout=plan.crops.layout.model_dump(mode="json") if plan.crops else None,
        precision=chosen_precision(plan.precision),
        weights=plan.settings.weights,
        synthetic=plan.is_synthetic,
        leaks=leaks_of(plan),
        notes=plan.notes,
    )


def _metrics(
    predictions: pd.DataFrame,
    baselines: dict[str, pd.DataFrame],
    values: dict[str, pd.DataFrame],
    config: RunConfig,
) -> dict[str, Any]:
    """For each baseline, `baselines` has its predictions and `values` what it saw."""
    classes, seed = config.classes, config.settings.seed
    people = predictions.drop_duplicates("subject")["label"].value_counts()
    return {
        "people": {name: int(people[name]) for name in classes},
        "synthetic": config.synthetic,
        "leaks": config.leaks,
        "model": summarize(predictions, classes, seed),
        "baselines": {
            name: {"columns": list(values[name])} | summarize(table, classes, seed)
            for name, table in baselines.items()
        },
    }
