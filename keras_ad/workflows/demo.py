"""The whole pipeline on invented people."""

from pathlib import Path

from keras_ad.errors import InputError
from keras_ad.files import claimed
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.runs.folder import RunFolder
from keras_ad.settings.study import load_settings
from keras_ad.workflows.run import run
from keras_ad.workflows.trained import Trained

PEOPLE = 40
REDUCED = {
    "preprocess.size": "reduced",
    "regions.shape": (8, 16, 16),
    "network.width": 64,
    "network.depth": 2,
    "network.mlp_width": 128,
    "split.folds": 4,
    "training.epochs": 40,
    "training.learning_rate": 1e-3,
}


def demo(out: str | Path, *, jobs: int | None = None) -> Trained:
    """Invent 40 heads, half with atrophy, and `run` them with small crops and a small network.

    Args:
        out: The folder to write to. The heads go to `out/cohort`.
        jobs: Scans or folds at a time; by default one a core, as far as memory allows.
    """
    heads, settings = Path(out) / "cohort", load_settings(changes=REDUCED)
    with claimed(Path(out)):
        RunFolder(Path(out)).require_same(settings)
        if (heads / "manifest.csv").exists() and not any(heads.glob("heads-*")):
            raise InputError(f"{heads} is not the demo's. Choose another --out.")
        cohort = write_cohort(heads, PEOPLE, jobs=jobs)
    return run(cohort, out, settings=settings, jobs=jobs)
