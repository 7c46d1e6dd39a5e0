"""The receipt of a command that trains on a manifest."""

from pathlib import Path

from keras_ad.cohorts.manifest import exclusions_path, read_manifest
from keras_ad.imaging import overrules
from keras_ad.runs.receipt import Receipt, Result, images_of
from keras_ad.settings.study import Settings


def receipt_for(
    kind: type[Result], manifest: Path, out: Path, settings: Settings
) -> Receipt[Result]:
    tables = [manifest, exclusions_path(manifest), manifest.with_name(overrules.FILE_NAME)]
    images = images_of(read_manifest(manifest), settings.regions.label_image)
    return Receipt(out, kind, [manifest.resolve(), settings], [*tables, *images])
