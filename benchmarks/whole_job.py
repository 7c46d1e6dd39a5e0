"""Seven folds of the full-size multi-ROI network, beside the plain script in Keras and PyTorch."""

import sys
from collections.abc import Iterator
from pathlib import Path

import cohorts
import pandas as pd
from measuring import COMMAND, HERE, Bench, cost_of
from sklearn.metrics import roc_auc_score
from table import Row

from keras_ad.runs.folder import RunFolder

PEOPLE, TARGET = 28, 2
# Ten times the paper's rate, so that so few steps learn something.
SETTINGS = ["--set=training.learning_rate=1e-3"]
TOY = ["--set=regions.shape=[4, 8, 8]", "--folds=3"]


def auc(predictions: Path) -> str:
    folds = pd.read_csv(predictions).groupby("fold")
    mean = folds.apply(lambda fold: roc_auc_score(fold["label"] == "AD", fold["p_AD"])).mean()
    return f"AUC {mean:.2f}"


def short(bench: Bench) -> Iterator[Row]:
    return rows(bench, epochs=3, frameworks=("PyTorch", "Keras"))


def longer(bench: Bench) -> Iterator[Row]:
    """Beside the faster peer."""
    return rows(bench, epochs=10, frameworks=("PyTorch",))


def rows(bench: Bench, epochs: int, frameworks: tuple[str, ...]) -> Iterator[Row]:
    cohort, run = cohorts.brains(bench.work / "cohort", PEOPLE), RunFolder(bench.work / "run")
    options = [f"--epochs={epochs}", *SETTINGS, *TOY * bench.toy]
    ours = cost_of(COMMAND, "train", cohort, "--out", run.path, *options)
    for framework in frameworks:
        out = bench.work / framework
        peer = cost_of(sys.executable, HERE / "plain_script.py", framework, run.path, out)
        ratio = peer.seconds / ours.seconds
        yield Row(
            f"`train`, 7 folds of {epochs} epochs, with its report",
            f"{PEOPLE} brains of 1 mm, 2,320 tokens",
            f"{ours}, {auc(run.predictions)}",
            f"Plain script in {framework}: {peer}, {auc(out / 'predictions.csv')}",
            ratio,
            f"{TARGET}x",
            ratio >= TARGET,
        )
