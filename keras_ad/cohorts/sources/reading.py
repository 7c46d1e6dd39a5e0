"""Recognising the sources by their content, and pooling what they hold."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from keras_ad.cohorts.duplicates import duplicate_problems
from keras_ad.cohorts.identity import with_one_spelling
from keras_ad.cohorts.manifest import with_defaults
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources import (
    adni,
    aibl,
    bids,
    extra,
    freesurfer,
    handwritten,
    loose,
    oasis,
    oasis3,
)
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.errors import InputError

# In this order, each takes its own files from the download, or returns None if there are none.
READERS: dict[str, Callable[[Download], Found | None]] = {
    "a BIDS folder": bids.read,
    "ADNI": adni.read,
    "AIBL": aibl.read,
    "OASIS-1 or OASIS-2": oasis.read,
}
# Then these, which also see what was found so far and hand it back with their own added.
ADDERS: dict[str, Callable[[Download, Found], Found | None]] = {
    "OASIS-3": oasis3.add,
    "a manifest (a table with a column called subject)": handwritten.add,
    "FreeSurfer's or FastSurfer's subject folders or tables": freesurfer.add,
    "a folder of DICOM series or 2D slices": loose.add_people,
    "a table with the IDs of people in another source": extra.add,
    "a folder of other scans, beside their table": loose.add,
}


def read_sources(download: Download) -> Found:
    """The rows, images and exclusions of all the sources, or all their problems at once."""
    parts: list[Found] = []
    problems = Problems()
    for read in READERS.values():
        with problems.caught():
            parts += filter(None, [read(download)])
    found = Found.pooled([*parts, Found(notes=_unjoined(parts))])
    for add in ADDERS.values():
        with problems.caught():
            found = add(download, found) or found
    Problems(dict.fromkeys(problems or _unrecognised(download))).raise_any()
    if found.rows.empty:
        raise InputError(
            f"{', '.join(map(str, download.sources))}: no table of people. "
            "Give the cohort's table, such as oasis_cross-sectional.csv, as another source."
        )
    rows = with_one_spelling(with_defaults(found.rows))
    Problems(duplicate_problems(rows)).raise_any()
    return replace(found, rows=rows)


def _unjoined(parts: list[Found]) -> tuple[str, ...]:
    """Both say that they were read, which would suggest that one has filled in the other."""
    cohorts = Counter(name for part in parts for name in set(part.rows.get("cohort", ())))
    return tuple(
        f"{name} is there both as BIDS and in its own tables, and the two are not joined: a BIDS "
        "session has only the values in its dataset's TSV files."
        for name in sorted(cohorts)
        if cohorts[name] > 1
    )


def _unrecognised(download: Download) -> list[str]:
    return [
        f"{path}: not recognised. A source is one of: {'; '.join([*READERS, *ADDERS])}. For other "
        "scans, write a table with a subject column, and give their folder with --images."
        for path in download.unrecognised()
    ]
