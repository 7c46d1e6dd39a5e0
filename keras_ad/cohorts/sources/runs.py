"""One image for each visit, where the scanner ran more than once."""

from collections.abc import Callable

import pandas as pd

from keras_ad.cohorts.disk.images import first_bytes
from keras_ad.cohorts.identity import natural_order
from keras_ad.cohorts.manifest import exclusions

ORIENTATION_CODES = slice(252, 256)  # qform_code and sform_code, in a NIfTI-1 header
# BIDS's marks of a contrast agent, and of an image that is not the magnitude.
NOT_PLAIN = r"_ce-|_part-(?!mag)"


def has_orientation(image: str) -> bool:
    return any(first_bytes(image, ORIENTATION_CODES.stop)[ORIENTATION_CODES])


def first_runs(
    images: pd.DataFrame, is_sound: Callable[[str], bool] = has_orientation
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each scan's lowest run that is sound, or else its lowest; and the others' exclusions.

    `images` have `subject`, `scan` and `image`. Only those that have a rival are judged.
    """
    has_rival = images["scan"].duplicated(keep=False)
    runs = _in_order(images[has_rival])
    chosen: dict[str, str] = {}
    flawed = set()
    for scan, image in zip(runs["scan"], runs["image"], strict=True):
        if scan not in chosen:
            if is_sound(image):
                chosen[scan] = image
            else:
                flawed.add(image)
    kept = runs["scan"].map(chosen).astype("str")
    kept = kept.fillna(runs.groupby("scan")["image"].transform("first"))

    why = pd.Series("another run is used: ", runs.index)
    why = why.mask(runs["image"].isin(flawed) & ~kept.isin(flawed), "no orientation: replaced by ")
    names = _names(runs["image"])
    others = exclusions(runs.assign(scan=runs["scan"] + "/" + names), why + _names(kept))
    is_kept = runs["image"] == kept
    return pd.concat([images[~has_rival], runs[is_kept]]), others[~is_kept]


def _in_order(runs: pd.DataFrame) -> pd.DataFrame:
    names = _names(runs["image"])
    ranks = pd.DataFrame(
        {
            "special": names.str.contains(NOT_PLAIN),
            "run": names.str.extract(r"_run-(\d+)", expand=False).astype(float).fillna(0),
            "name": natural_order(names),
        }
    )
    return runs.loc[ranks.sort_values(list(ranks)).index]


def _names(images: pd.Series) -> pd.Series:
    return images.str.replace(r"^.*/", "", regex=True)
