"""One row for each image, from the disk and the lists, with what its description tells."""

import pandas as pd

from keras_ad.cohorts.sources.ida.studies import Study

# In a description in lower case, with one underscore for any punctuation.
_PROCESSED = r"^(?:mpr|mpr_r|mt1)(?:_(?:gradwarp|b1|n3|scaled)|$)"
_T1 = rf"mp_?rage|spgr|{_PROCESSED}"
_NO_WHOLE_T1 = (
    r"mask|locali[sz]er|calib|scout|survey|flair|(?:^|_)t2|field_?map|reformat"
    r"|mpr_(?:cor|tra|sag|ax)|spatially_normali"
)
_TRAITS = {
    "processed": _PROCESSED,
    "repeat": r"repeat|rpt|^mpr_r(?:_|$)",
    "accelerated": r"acc|grappa|sense|asset",
    "uncorrected": r"[_\d]nd$",  # Siemens's copy with no distortion correction.
}


def merged_series(on_disk: pd.DataFrame, listed: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Indexed by the image's path, or by its place in a list. What the disk says comes first."""
    on_disk = on_disk.assign(image_number=_image_numbers(on_disk, listed))
    both = pd.concat([on_disk, listed])
    both = both.assign(place=both.index.astype("str"))
    name = _lettered("I", both["image_number"])
    both["key"] = name.fillna(_lettered("S", both["series_number"])).fillna(both["place"])
    series = both.assign(image_id=name).groupby(["id", "key"], sort=False).first().reset_index()
    words = _words(series["description"])
    return (
        series.assign(
            subject=study.rids(series["id"]),
            words=words,
            t1=words.str.contains(_T1) & ~words.str.contains(_NO_WHOLE_T1),
            **{trait: words.str.contains(pattern) for trait, pattern in _TRAITS.items()},
        )
        .set_index("place")
        .rename_axis(None)
    )


def _image_numbers(on_disk: pd.DataFrame, listed: pd.DataFrame) -> pd.Series:
    """In the old layout a DICOM folder may name only its series, whose original is the oldest."""
    originals = listed.groupby("series_number")["image_number"].min()
    return on_disk["image_number"].fillna(on_disk["series_number"].map(originals))


def _lettered(letter: str, numbers: pd.Series) -> pd.Series:
    return letter + numbers.astype("Int64").astype("str")


def _words(descriptions: pd.Series) -> pd.Series:
    # A search writes "processed <- original".
    own = descriptions.fillna("").str.replace(r"\s*<-.*", "", regex=True).str.lower()
    return own.str.replace(r"[^a-z0-9]+", "_", regex=True).str.strip("_")
