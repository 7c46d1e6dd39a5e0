"""Ten times the paper's people: do epochs take ten times as long, in the same memory?"""

import statistics
from collections.abc import Iterator

import cohorts
from measuring import COMMAND, Bench, cost_of
from table import Row

from keras_ad.runs.folder import RunFolder

EPOCHS, MOST_GIB = 4, 4
# Linear, give or take a tenth.
MOST_GROWTH = 11


def rows(bench: Bench) -> Iterator[Row]:
    config, epochs = bench.work / "settings.toml", {}
    config.write_text(f"{cohorts.REDUCED}training.epochs = {EPOCHS}")
    few, many = sizes = (24, 240) if bench.toy else (420, 4200)
    for people in sizes:
        cohort = cohorts.blocks(bench.work / f"cohort-{people}", people)
        run = RunFolder(bench.work / f"run-{people}")
        cost = cost_of(COMMAND, "train", cohort, "--out", run.path, "--config", config)
        # The first epoch includes tracing.
        later = [epoch["seconds"] for fold in (1, 2) for epoch in run.fold(fold).epochs()[1:]]
        epochs[people] = statistics.median(later)
        what, met = f"`train`, {EPOCHS} epochs", cost.gib < MOST_GIB
        yield Row(what, f"{people:,} people", str(cost), target=f"Under {MOST_GIB} GiB", met=met)
    growth = epochs[many] / epochs[few]
    yield Row(
        "An epoch",
        f"{few:,} and {many:,} people",
        f"{epochs[few]:.3g} s and {epochs[many]:.3g} s: {growth:.1f} times as long",
        target=f"Linear: at most {MOST_GROWTH} times",
        met=growth <= MOST_GROWTH,
    )
