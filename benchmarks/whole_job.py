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

PEOPLE, EPOCHS, TARGET = 28, 3, 2
# Ten times the paper's rate, so that so few steps learn something.
SETTINGS = [f"--epochs={EPOCHS}", "--set=training.learning_rate=1e-3"]
TOY = ["--set=regions.shape=[4, 8, 8]", "--folds=3"]


def auc(predictions: Path) -> str:
    folds = pd.read_csv(predictions).groupby("fold")
    mean = folds.apply(lambda fold: roc_auc_score(fold["label"] == "AD", fold["p_AD"])).mean()
    return f"AUC {mean:.2f}"


def rows(bench: Bench) -> Iterator[Row]:
    cohort, run = cohorts.brains(bench.work / "cohort", PEOPLE), RunFolder(bench.work / "run")
    ours = cost_of(COMMAND, "train", cohort, "--out", run.path, *SETTINGS, *TOY * bench.toy)
    for framework in ("PyTorch", "Keras"):
        out = bench.work / framework
        peer = cost_of(sys.executable, HERE / "plain_script.py", framework, run.path, out)
        ratio = peer.seconds / ours.seconds
        yield Row(
            f"`train`, 7 folds of {EPOCHS} epochs, with its report",
            f"{PEOPLE} brains of 1 mm, 2,320 tokens",
            f"{ours}, {auc(run.predictions)}",
            f"Plain script in {framework}: {peer}, {auc(out / 'predictions.csv')}",
            ratio,
            f"{TARGET}x",
            ratio >= TARGET,
        )
