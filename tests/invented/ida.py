"""Writing ADNI and AIBL downloads, and looking at what is read from them."""

import shutil
from inspect import cleandoc
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.reading import read_sources


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows, dtype=object).to_csv(path, index=False)
    return path


def write_image(root, subject, description, date, image, series=None, source=None, dicom=False):
    """In the new layout, or with a `series` in the old. Returns what a manifest would name."""
    words = "".join(letter if letter.isalnum() or letter == "-" else "_" for letter in description)
    folder = root / str(subject) / words / f"{date}_10_15_00.0"
    folder /= f"S{series}" if series else f"I{image}"
    folder.mkdir(parents=True, exist_ok=True)
    # The stamp in a file's name is that of its upload, not of the scan.
    start, ids = f"{root.name}_{subject}_MR_{words}", f"S{series or image}_I{image}"
    if dicom:
        for number in (1, 2):
            (folder / f"{start}_br_raw_20240101120000123_{number}_{ids}.dcm").touch()
        return folder
    has_source = isinstance(source, str | Path)
    ending = ".nii.gz" if has_source and str(source).endswith(".gz") else ".nii"
    file = folder / f"{start}_Br_20240101120000000_{ids}{ending}"
    if has_source:
        shutil.copyfile(source, file)
    else:
        file.touch()
    return file


def stage(cdr):
    """1 for CN, 2 for MCI and 3 for dementia."""
    return 1 if cdr == 0 else 2 if cdr == 0.5 else 3


def coded(value):
    return -4 if pd.isna(value) else f"{value:g}"


def write_tables(folder, **tables):
    """Each table from its text, with rows on indented lines."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(cleandoc(text) + "\n")


def read(*sources, max_gap_days=180):
    """Every visit that the readers find, before anybody is chosen."""
    unpack_to = sources[0].parent / "unpacked"
    return read_sources(
        Download(sources, aligned=False, max_gap_days=max_gap_days, unpack_to=unpack_to)
    )


def values(found, *columns):
    """Row by row in the order of subject and day, with None for a missing value."""
    rows = found.rows.sort_values(["subject", "day"]).reindex(columns=list(columns)).astype(object)
    cells = rows.where(rows.notna(), None).to_numpy().tolist()
    return [row[0] for row in cells] if len(columns) == 1 else cells


def reasons(found):
    return dict(zip(found.excluded["scan"], found.excluded["reason"], strict=True))
