"""Several runs side by side: their scores, paired tests, ROC curves, and a page with all three."""

from collections.abc import Mapping
from pathlib import Path

from keras_ad.errors import InputError
from keras_ad.evaluation.metrics import METRICS
from keras_ad.evaluation.paired import PairedTest, paired_test
from keras_ad.reports import figures, scores
from keras_ad.reports.cells import number, p_value
from keras_ad.reports.exhibits import ResultFigure, write_gathered, written
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun

Runs = Mapping[str, FinishedRun]

PAGE = "comparison.html"
SHOWN = ("accuracy", "balanced_accuracy", "auc")
TESTED = ("auc", "accuracy")


def comparison_tables(runs: Runs) -> list[ResultTable]:
    first, *others = runs
    paired = [name for name in others if runs[name].has_folds_of(runs[first])]
    tests = [paired_table({name: runs[name] for name in [first, *paired]})] if paired else []
    return [_scores(runs, paired), *tests]


def comparison_warnings(runs: Runs) -> list[str]:
    first, *others = runs
    return [
        *(f"{name}: {text}" for name, run in runs.items() for text in scores.warnings(run.metrics)),
        *(
            f"No paired test of {first} and {name}: their folds differ in people or labels. "
            "Train both on one manifest, with the same seed and the same choice of people."
            for name in others
            if not runs[name].has_folds_of(runs[first])
        ),
    ]


def write_comparison(runs: Runs, tables: list[ResultTable], folder: Path) -> Path:
    for earlier in folder.glob("paired_tests.*"):
        earlier.unlink()
    curves = figures.pooled_roc(
        {name: (run.predictions, run.config.classes) for name, run in runs.items()}
    )
    note = "All folds' test people together, for each run's last class against the rest."
    entries = written([*tables, ResultFigure("roc", "ROC curves", curves, note)], folder, stamp="")
    cohorts = [cohort for run in runs.values() for cohort in run.config.cohorts]
    write_gathered(folder / PAGE, ", ".join(runs), entries, comparison_warnings(runs), cohorts)
    return folder / PAGE


def _scores(runs: Runs, paired: list[str]) -> ResultTable:
    first = next(iter(runs))
    lines = [(name, run, run.metrics["model"]) for name, run in runs.items()]
    # Runs on the first one's folds have its baselines.
    for name in [name for name in runs if name not in paired]:
        baselines = scores.baselines(runs[name].metrics).items()
        suffix = "" if name == first else f" ({name})"
        lines += [(title + suffix, runs[name], values) for title, values in baselines]
    rows = [
        {"Run": name, "People": scores.people(run.metrics)}
        | {METRICS[metric]: scores.mean_and_sd(values[metric]) for metric in SHOWN}
        | {"AUC, 95%": scores.cell(values["auc"])[1]}
        for name, run, values in lines
    ]
    note = f"Mean ± SD over folds, and the t interval. Unmarked baselines are those of {first}."
    starts = [
        f"First weights of {name}: {run.metrics['weights']}."
        for name, run in runs.items()
        if "weights" in run.metrics
    ]
    return ResultTable(
        "scores", "Scores", rows, " ".join([note, *starts, *comparison_warnings(runs)])
    )


def paired_table(runs: Runs) -> ResultTable:
    """The first run against each of the others."""
    (name, first), *others = runs.items()
    if differing := [other for other, run in others if not run.has_folds_of(first)]:
        raise InputError(f"No paired test of {name} and {differing[0]}: their folds differ.")
    rows = [
        {"Comparison": f"{name} minus {other}", "Score": METRICS[metric]}
        | _cells(
            paired_test(
                first.metrics["model"][metric]["folds"],
                run.metrics["model"][metric]["folds"],
                repeats=first.config.settings.split.repeats,
            )
        )
        for other, run in others
        for metric in TESTED
    ]
    note = (
        "Two-sided t-tests over the same folds. Folds share training people, so the plain p is too "
        "small; the corrected one (Nadeau and Bengio) allows for that. Neither allows for making "
        "several comparisons. Differences that are the same in every fold cannot be tested."
    )
    return ResultTable("paired_tests", "Paired tests", rows, note)


def _cells(test: PairedTest) -> dict[str, str]:
    return {
        "Difference": number(test.difference, 3),
        "Cohen's d": number(test.cohens_d, 2),
        "p": p_value(test.p),
        "Corrected p": p_value(test.corrected_p),
    }
