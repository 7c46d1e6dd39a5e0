"""From a download to a report."""

from collections.abc import Sequence
from pathlib import Path

from keras_ad.files import claimed
from keras_ad.imaging.overrules import read_overrules
from keras_ad.runs.folder import OUTPUTS, RunFolder
from keras_ad.runs.receipt import Receipt, images_of
from keras_ad.settings.study import Settings
from keras_ad.workflows.gathering import gather_scans
from keras_ad.workflows.preprocess import OUTPUTS_IN_A_PARENT, PREPROCESSED
from keras_ad.workflows.trained import Trained


def run(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    images: str | Path | None = None,
    aligned: bool = False,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> Trained:
    """Chain `manifest`, `preprocess` and `train`, after saying how long they may take.

    `out` becomes a run folder that also holds `manifest.csv` and `preprocessed/`. Only the scans
    that are drawn are preprocessed. Called again, it goes on where it stopped.

    Args:
        sources: As for `manifest`, and so are `images` and `aligned`.
        out: The folder to write to.
        settings: By default the multi-ROI paper's. See `load_settings`.
        jobs: Scans or folds at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the input is bad or `out` holds another run.
    """
    out, settings = Path(out), settings or Settings()
    manifest, prepared = out / "manifest.csv", out / PREPROCESSED
    with claimed(out):
        found = gather_scans(sources, manifest, images, aligned, settings.people)
        overrules = read_overrules(prepared, found.rows, found.excluded)
        asked = [settings, found.rows, found.excluded, found.blanked, overrules]
        receipt = Receipt(out, Trained, asked, images_of(found.rows, settings.regions.label_image))
        if trained := receipt.result():
            return trained
        from keras_ad.workflows.running import prepare_and_train

        trained = prepare_and_train(found, manifest, prepared, RunFolder(out), settings, jobs)
        if trained.metrics:
            receipt.keep(trained, [*OUTPUTS, *OUTPUTS_IN_A_PARENT])
    return trained
