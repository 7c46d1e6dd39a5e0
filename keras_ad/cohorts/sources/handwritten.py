"""A manifest as a source: written by hand, or by an earlier step."""

from pathlib import Path

import pandas as pd

from keras_ad.cohorts.faults import FAULTS
from keras_ad.cohorts.manifest import exclusions_path, parse_manifest, read_exclusions
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.tables import read_table
from keras_ad.errors import InputError


def add(download: Download, found: Found) -> Found:
    parts, problems = [found], []
    for path in download.named_files():
        if table := read_table(path, "subject"):
            download.take([path, exclusions_path(path)])
            rows, in_rows = parse_manifest(table, path)
            if in_table := in_rows + _missing_images(rows):
                problems += [*rows[FAULTS].dropna(), *in_table]
            notes = (f"Read {path} as a manifest.",)
            parts.append(Found(rows, excluded=read_exclusions(path), notes=notes))
    if problems:
        raise InputError(*problems)
    return Found.pooled(parts)


def _missing_images(rows: pd.DataFrame) -> list[str]:
    if "image" not in rows:
        return []
    return [
        f"{place}, column image: {image} does not exist. Correct the path, which is absolute or "
        "starts from the manifest's folder, or leave the cell empty."
        for place, image in rows["image"].dropna().items()
        if not Path(image).exists()
    ]
