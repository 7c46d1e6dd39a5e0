"""From scans to the examples that a 2D network takes."""

from pathlib import Path

import pandas as pd

from keras_ad.data.examples import NO_CROPS
from keras_ad.imaging.slices import is_slice


def slices_of(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """`count` for each volume. A 2D file is one example, and so is a scan without an image."""
    if are_slices(imaged(rows)).all():
        return rows.assign(slice=rows["scan"], place=0)
    slices = rows.drop(columns="place", errors="ignore").merge(
        pd.DataFrame({"place": range(count)}), how="cross"
    )
    slices = slices[slices["image"].notna() | (slices["place"] == 0)]
    if "crop_row" in slices:
        slices["crop_row"] = (slices["crop_row"] * count + slices["place"]).clip(lower=NO_CROPS)
    return slices.assign(slice=slices["scan"] + ":" + (slices["place"] + 1).astype("str"))


def imaged(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.dropna(subset="image", ignore_index=True) if "image" in rows else rows[:0]


def are_slices(rows: pd.DataFrame) -> pd.Series:
    return rows["image"].map(lambda image: is_slice(Path(image)))
