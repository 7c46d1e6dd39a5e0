"""OASIS-1 and OASIS-2: one table each, in nearly the same form, and trees of images."""

from collections.abc import Iterator

import pandas as pd

from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.oasis.discs import take_images
from keras_ad.cohorts.sources.oasis.table import take_tables

TABLE_NAMES = {"OASIS-1": "oasis_cross-sectional", "OASIS-2": "oasis_longitudinal_demographics"}


def read(download: Download) -> Found | None:
    tables = take_tables(download)
    images, passed_over = take_images(download)
    if tables.rows.empty and images.empty:
        return None
    known = tables.rows.reindex(columns=["cohort", "scan"])
    # Without the cohort's own table, a manifest may still have rows for the images.
    unlisted = images["cohort"].isin(known["cohort"]) & ~images["scan"].isin(known["scan"])
    return Found(
        tables.rows,
        images=tuple(images.loc[~unlisted, "image"]),
        excluded=pd.concat([passed_over, exclusions(images[unlisted], "not in the table")]),
        notes=(*tables.notes, *_image_notes(images, set(known["cohort"]))),
    )


def _image_notes(images: pd.DataFrame, cohorts_with_table: set[str]) -> Iterator[str]:
    for cohort, count in images.groupby("cohort").size().items():
        yield f"{cohort} sessions with an image: {count}."
        if cohort not in cohorts_with_table:
            yield f"{cohort}'s table, {TABLE_NAMES[cohort]}, is missing."
