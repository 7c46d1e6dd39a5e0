"""A run's `report.html`, made from its folder alone."""

import pandas as pd

from keras_ad.cohorts.people.summary import reason_counts
from keras_ad.reports import energy, figures, scores
from keras_ad.reports.pages import png, write_page
from keras_ad.runs.energy import energy_summary
from keras_ad.runs.finished import FinishedRun
from keras_ad.settings.study import Settings, flattened


def write_run_page(finished: FinishedRun) -> None:
    run, config = finished.folder, finished.config
    metrics, predictions = finished.metrics, finished.predictions
    histories = {number: pd.DataFrame(fold.epochs()) for number, fold in finished.folds.items()}
    summary = energy_summary(finished.folds, config.settings.energy.carbon_intensity)
    metered = summary.get("partial") if "unknown" in summary else summary
    write_page(
        run.report,
        "run.html",
        config=config,
        metrics=metrics,
        cohorts=config.cohorts,
        warnings=scores.warnings(metrics),
        verdict=scores.verdict(metrics),
        by_fold=scores.score_table(metrics),
        pooled=scores.score_table(metrics, pooled=True),
        slices=scores.slice_scores(metrics),
        folds=len(histories) // config.settings.split.repeats,
        left_out=reason_counts(pd.read_csv(run.excluded, dtype="str")),
        roc_and_confusion=png(figures.roc_and_confusion(predictions, config.classes)),
        learning_curves=png(figures.learning_curves(histories)),
        regions=run.regions.read_bytes() if config.layout else None,
        energy_unknown="unknown" in summary and energy.energy_line(summary),
        energy_extent=metered and energy.extent(metered),
        energy=metered and energy.energy_rows(metered),
        settings=flattened(config.settings),
        defaults=flattened(Settings(model=config.settings.model)) | {"model": Settings().model},
    )
