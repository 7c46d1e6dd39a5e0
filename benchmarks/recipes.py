"""`--recipe best` beside the first epochs of `paper`, on the same folds of OASIS-1's slabs."""

from collections.abc import Iterator

from measuring import COMMAND, Bench, cost_of, real
from table import Row
from whole_job import auc

# Of the 40 to 100 that the recipe asks for, so its whole time is at least ten times this.
EPOCHS, TARGET = 4, 10


def rows(bench: Bench) -> Iterator[Row]:
    manifest, table = bench.work / "slabs.csv", real("oasis-tables/oasis_cross-sectional.csv")
    cost_of(
        COMMAND, "manifest", table, "--images", real("oasis1-slabs"), "--aligned", "--out", manifest
    )
    train = [
        COMMAND,
        "train",
        manifest,
        "--inputs=mri",
        *["--set=regions.shape=[4,8,8]"] * bench.toy,
    ]
    best = cost_of(*train, "--recipe=best", "--out", bench.work / "best")
    paper = cost_of(*train, f"--epochs={EPOCHS}", "--out", bench.work / "paper")
    ratio = paper.seconds / best.seconds
    ours, theirs = (auc(bench.work / name / "predictions.csv") for name in ("best", "paper"))
    yield Row(
        "`train --recipe best --inputs mri`, 7 folds",
        "100 real slabs",
        f"{best}, {ours}",
        f"`paper`, cut to {EPOCHS} epochs: {paper}, {theirs}",
        ratio,
        f"{TARGET}x at no lower AUC",
        ratio >= TARGET and float(ours.split()[1]) >= float(theirs.split()[1]),
    )
