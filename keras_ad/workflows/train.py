"""From a manifest to a run folder."""

from pathlib import Path

from keras_ad.files import claimed
from keras_ad.runs.folder import OUTPUTS, RunFolder
from keras_ad.settings.study import Settings
from keras_ad.workflows.receipts import receipt_for
from keras_ad.workflows.trained import Trained


def train(
    manifest: str | Path,
    out: str | Path,
    *,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> Trained:
    """Cross-validate a network on a manifest, and write the run folder with its report.

    Called again, it goes on from each unfinished fold's last epoch.

    Args:
        manifest: From `preprocess`; or one whose images are aligned, or that has none.
        out: The run folder.
        settings: By default the multi-ROI paper's. See `load_settings`.
        jobs: How many folds to train at once; by default one a core, as far as memory allows.

    Raises:
        InputError: Before any training, if the input is bad or `out` holds another run.
    """
    manifest, out, settings = Path(manifest), Path(out), settings or Settings()
    receipt = receipt_for(Trained, manifest, out, settings)
    with claimed(out):
        if trained := receipt.result():
            return trained
        from keras_ad.workflows.training import cross_validate

        trained = cross_validate(manifest, RunFolder(out), settings, jobs)
        if trained.metrics:
            receipt.keep(trained, OUTPUTS)
    return trained
