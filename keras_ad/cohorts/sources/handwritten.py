"""A manifest as a source: written by hand, or by an earlier step."""

from pathlib import Path

import pandas as pd

from keras_ad.cohorts.manifest import exclusions_path, parse_manifest, read_exclusions
from keras_ad.cohorts.sources.found import Found, Request
from keras_ad.cohorts.tables import read_table
from keras_ad.errors import InputError


def read(path: Path, request: Request) -> Found | None:
    table = read_table(path, "subject") if path.is_file() else None
    if table is None:
        return None
    rows, problems = parse_manifest(table, path)
    problems += _missing_images(rows)
    if problems:
        raise InputError(*problems)
    return Found(rows, tables=(path, exclusions_path(path)), excluded=read_exclusions(path))


def _missing_images(rows: pd.DataFrame) -> list[str]:
    if "image" not in rows:
        return []
    return [
        f"{place}, column image: {image} does not exist. Correct the path, which is absolute or "
        "starts from the manifest's folder, or leave the cell empty."
        for place, image in rows["image"].dropna().items()
        if not Path(image).exists()
    ]
