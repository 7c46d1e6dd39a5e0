"""From a manifest to a run folder."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from keras_ad.backend import chosen_precision
from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.cohorts.people.demographics import demographics
from keras_ad.cohorts.people.labels import with_classes
from keras_ad.cohorts.people.pooling import overlap_warning
from keras_ad.cohorts.people.summary import class_counts
from keras_ad.cohorts.tables.table import write_table
from keras_ad.data.features import feature_tables, giving_away
from keras_ad.data.study import Study, prepare_study
from keras_ad.evaluation.baselines import baseline_columns, baseline_predictions
from keras_ad.evaluation.predictions import prediction_table, summarize
from keras_ad.files import atomic, file_hash, write_json
from keras_ad.imaging.overrules import require_applied
from keras_ad.progress import say
from keras_ad.reports.pages import png
from keras_ad.reports.regions import draw_regions
from keras_ad.reports.run_page import write_run_page
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.folder import RunConfig, RunFolder, versions
from keras_ad.settings.study import Settings
from keras_ad.settings.training import Features
from keras_ad.training.cross_validation import (
    fold_jobs,
    fold_probabilities,
    train_folds,
    worker_count,
)


@dataclass(frozen=True)
class Trained:
    report: Path
    metrics: dict[str, Any] | None
    """The content of `metrics.json`, or None if a fold failed."""
    failures: list[str]
    """A sentence for each scan or fold that failed."""


def train(
    manifest: str | Path,
    out: str | Path,
    *,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> Trained:
    """Cross-validate a network on a manifest, and write the run folder with its report.

    Called again, it trains only the folds that are missing.

    Args:
        manifest: From `preprocess`; or one whose images are aligned, or that has none.
        out: The run folder.
        settings: By default the multi-ROI paper's. See `load_settings`.
        jobs: How many folds to train at once; by default one a core, as far as memory allows.

    Raises:
        InputError: Before any training, if the input is bad or `out` holds another run.
    """
    manifest, run, settings = Path(manifest), RunFolder(Path(out)), settings or Settings()
    rows, excluded_before = read_manifest(manifest), read_exclusions(manifest)
    require_applied(manifest, rows, excluded_before)
    settings = settings.model_copy(update={"people": with_classes(settings.people, rows)})
    with run.claimed(settings):
        study = prepare_study(rows, settings, run.crops, jobs)
        config = _config(manifest, study, settings)
        run.require_same_data(config.data_fingerprint, study.splits["subject"])
        _write_plan(run, config, study, excluded_before)
        people = class_counts(study.selection, settings.people, with_reasons=False)
        for line in study.failures + people + config.leaks + config.notes:
            say(line)

        workers = worker_count(jobs, study.splits["fold"].max())
        folds = fold_jobs(run, study, settings, workers)
        if failed_folds := train_folds(folds, workers):
            return Trained(run.report, None, study.failures + failed_folds)

        predictions = prediction_table(
            study.selection.rows, study.splits, fold_probabilities(folds), config.classes
        )
        write_table(predictions, run.predictions)
        metrics = _metrics(predictions, study, config)
        write_json(run.metrics, metrics)
        write_run_page(FinishedRun.read(run.path))
    return Trained(run.report, metrics, study.failures)


def _config(manifest: Path, study: Study, settings: Settings) -> RunConfig:
    features = {name: list(table) for name, table in study.features.items()}
    given_away = giving_away(chain(*features.values()), study.selection.label_columns)
    leaks = [f"The input {name} gives the label away: these scores leak." for name in given_away]
    return RunConfig(
        versions=versions(),
        manifest=manifest.resolve(),
        manifest_sha256=file_hash(manifest),
        data_fingerprint=study.fingerprint(),
        settings=settings,
        classes=settings.people.classes,
        label_rule=study.selection.rule,
        cohorts=study.selection.people_by_cohort().to_dict("index"),
        demographics=demographics(study.selection),
        qc_failures=study.selection.qc_failures,
        inputs=study.inputs,
        features=features,
        layout=study.crops.layout.model_dump(mode="json") if study.crops else None,
        precision=chosen_precision(settings.training.precision),
        synthetic=(study.selection.rows["cohort"] == "synthetic").any(),
        leaks=[*leaks, *filter(None, [overlap_warning(study.selection.rows)])],
        notes=study.notes,
    )


def _write_plan(run: RunFolder, config: RunConfig, study: Study, excluded: pd.DataFrame) -> None:
    run.remove_summaries()
    run.write_config(config)
    write_table(study.splits, run.splits)
    write_table(pd.concat([excluded, study.selection.excluded]), run.excluded)
    if study.crops:
        example = Path(study.selection.rows["image"].iloc[0])
        with atomic(run.regions) as draft:
            draft.write_bytes(png(draw_regions(study.crops.layout, example)))


def _metrics(predictions: pd.DataFrame, study: Study, config: RunConfig) -> dict[str, Any]:
    rows, classes, seed = study.selection.rows, config.classes, config.settings.seed
    features = pd.concat(study.tables.values(), axis=1)
    # Age, sex and MMSE are baselines even where the network's own features leave them out.
    usual, _ = feature_tables(rows, Features(), labels=study.selection.label_columns)
    values = features.combine_first(usual["clinical"])
    baselines = {
        name: {"columns": columns}
        | summarize(
            baseline_predictions(rows, values[columns], study.splits, classes), classes, seed
        )
        for name, columns in baseline_columns(list(values), list(features)).items()
    }
    people = rows.drop_duplicates("subject")["label"].value_counts()
    return {
        "people": {name: int(people[name]) for name in classes},
        "synthetic": config.synthetic,
        "leaks": config.leaks,
        "model": summarize(predictions, classes, seed),
        "baselines": baselines,
    }
