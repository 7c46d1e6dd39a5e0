"""Recognising each source by its content, and pooling what they hold."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.duplicates import duplicate_problems
from keras_ad.cohorts.identity import with_one_spelling
from keras_ad.cohorts.manifest import with_defaults
from keras_ad.cohorts.sources import bids, handwritten, oasis1
from keras_ad.cohorts.sources.found import Found, Request
from keras_ad.errors import InputError
from keras_ad.progress import say

# Tried in this order. A reader returns None for what is not its own.
READERS: dict[str, Callable[[Path, Request], Found | None]] = {
    "a manifest (a table with a column called subject)": handwritten.read,
    "a BIDS folder": bids.read,
    "the OASIS-1 table": oasis1.read_file,
    "an OASIS-1 download": oasis1.read_folder,
}


def read_sources(request: Request) -> Found:
    """The rows, images and exclusions of all the sources, or all their problems at once."""
    parts: list[Found] = []
    problems: list[str] = []
    for path in request.sources:
        try:
            parts.append(_read_source(path, request))
        except InputError as error:
            problems += error.problems
    if problems:
        # A table that is read for two sources has its problems reported by both.
        raise InputError(*dict.fromkeys(problems))
    return _pooled(parts, request)


def _read_source(path: Path, request: Request) -> Found:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    for description, read in READERS.items():
        if found := read(path, request):
            say(f"Read {path} as {description}.")
            return found
    raise InputError(
        f"{path}: not recognised. A source is one of: {'; '.join(READERS)}. For other scans, "
        "write a table with a subject column, and give their folder with --images."
    )


def _pooled(parts: list[Found], request: Request) -> Found:
    tables = [part.rows for part in parts if not part.rows.empty]
    if not tables:
        raise InputError(
            f"{', '.join(map(str, request.sources))}: no table of people. "
            "Give the cohort's table, such as oasis_cross-sectional.csv, as another source."
        )
    rows = with_one_spelling(with_defaults(pd.concat(tables)))
    if problems := duplicate_problems(rows):
        raise InputError(*problems)
    return Found(
        rows,
        tables=tuple(table for part in parts for table in part.tables),
        images=tuple(dict.fromkeys(image for part in parts for image in part.images)),
        excluded=pd.concat([part.excluded for part in parts], ignore_index=True),
    )
