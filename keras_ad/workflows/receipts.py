"""The receipts of the commands that read a manifest, or a run and its manifest."""

from pathlib import Path

from keras_ad.cohorts.manifest import exclusions_path, read_manifest
from keras_ad.errors import InputError
from keras_ad.imaging import overrules
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.receipt import Receipt, Result, images_of
from keras_ad.settings.study import Settings


def receipt_for(
    kind: type[Result], manifest: Path, out: Path, settings: Settings
) -> Receipt[Result]:
    files = files_of_manifest(manifest, settings.regions.label_image)
    return Receipt(out, kind, [manifest.resolve(), settings], files)


def receipt_on_run(
    kind: type[Result], run: FinishedRun, manifest: str | Path | None, out: Path, *options: object
) -> Receipt[Result]:
    folder, path = run.folder, Path(manifest or run.config.manifest)
    files = [folder.config, folder.splits, folder.excluded, folder.predictions, folder.metrics]
    files += [folder.slice_predictions, *(fold.model for fold in run.folds.values())]
    try:
        files += files_of_manifest(path, run.config.settings.regions.label_image)
    except InputError:  # The command says so, or does without.
        files.append(path)
    return Receipt(out, kind, [folder.path.resolve(), manifest, *options], files)


def files_of_manifest(manifest: Path, *other_images: Path | None) -> list[Path]:
    tables = [manifest, exclusions_path(manifest), manifest.with_name(overrules.FILE_NAME)]
    return [*tables, *images_of(read_manifest(manifest), *other_images)]
