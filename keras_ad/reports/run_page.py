"""A run's `report.html`, made from its folder and its quick checks."""

import pandas as pd

from keras_ad.cohorts.people.summary import reason_counts
from keras_ad.evaluation.checks.findings import Findings
from keras_ad.reports import energy, figures, scores
from keras_ad.reports.choices import choice_table
from keras_ad.reports.pages import png, write_page
from keras_ad.runs.energy import energy_summary
from keras_ad.runs.finished import FinishedRun
from keras_ad.settings.study import Settings, flattened

# The other defaults follow from these.
CHOSEN_FIRST = {"model", "recipe"}


def write_run_page(finished: FinishedRun, findings: Findings | None = None) -> None:
    run, config = finished.folder, finished.config
    metrics, predictions = finished.metrics, finished.predictions
    epochs = {number: fold.epochs() for number, fold in finished.folds.items()}
    histories = {number: pd.DataFrame(each) for number, each in epochs.items() if each}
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
        folds=len(epochs) // config.settings.split.repeats,
        left_out=reason_counts(pd.read_csv(run.excluded, dtype="str")),
        roc_and_confusion=png(figures.roc_and_confusion(predictions, config.classes)),
        learning_curves=png(figures.learning_curves(histories)) if histories else None,
        choices=choice_table(finished),
        findings=findings,
        regions=run.regions.read_bytes() if config.layout else None,
        energy_unknown="unknown" in summary and energy.energy_line(summary),
        energy_extent=metered and energy.extent(metered),
        energy=metered and energy.energy_rows(metered),
        settings=flattened(config.settings),
        defaults=flattened(config.settings.defaults())
        | Settings().model_dump(include=CHOSEN_FIRST),
    )
