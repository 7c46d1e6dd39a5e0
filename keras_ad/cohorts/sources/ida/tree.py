"""The images on disk: `STUDY/subject/description/date_time/I123/file`. None is opened."""

import os
import re

import pandas as pd

from keras_ad.cohorts.disk.images import is_dicom
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.ida.studies import Study
from keras_ad.cohorts.tables.dates import days

_IDS_IN_NAME = r"(?:_S(?P<series>\d+))?_I(?P<image>\d+)\.[^/]*$"


def read_tree(download: Download, study: Study) -> tuple[pd.DataFrame, list[str]]:
    """A row for each image, indexed by its path, and all the files that belong to the tree.

    A file that was moved out of its folders is known by its name, which does not give the date.
    """
    in_folders = re.compile(
        rf"/(?P<id>{study.any_id})/(?P<description>[^/]+)/(?P<date>\d{{4}}-\d\d-\d\d)_[^/]*"
        r"/(?:S(?P<series>\d+)|I(?P<image>\d+))/[^/]+$"
    )
    by_name = re.compile(
        rf"/{study.name}_(?P<id>{study.any_id})_(?:(?:MR|PT)_)?(?P<description>[^/]+?)"
        rf"(?:_+(?:br_raw|Br|raw)_[\d_]+)?{_IDS_IN_NAME}"
    )
    ids_in_name = re.compile(_IDS_IN_NAME)
    scans, files, images = set(download.scans()), [], {}
    for file in download.files():
        path = file.replace(os.sep, "/")
        if not (match := in_folders.search(path) or by_name.search(path)):
            continue
        files.append(file)
        dicom = match.re is in_folders and is_dicom(file)
        if dicom or file in scans:
            ids = ids_in_name.search(path)
            facts = {**(_given(ids) if ids else {}), **_given(match), "dicom": dicom}
            images[file.rpartition(os.sep)[0] if dicom else file] = facts
    return _as_rows(images), files


def _given(match: re.Match[str]) -> dict[str, str]:
    return {name: text for name, text in match.groupdict().items() if text}


def _as_rows(images: dict[str, dict[str, object]]) -> pd.DataFrame:
    columns = ["id", "description", "date", "series", "image", "dicom"]
    # NIfTI first: of two formats of one image, it is the one that needs no conversion.
    facts = pd.DataFrame(list(images.values()), index=list(images), columns=columns)
    facts = facts.sort_values("dicom", kind="stable").astype("str")
    return facts[["id", "description"]].assign(
        day=days(facts["date"], "%Y-%m-%d"),
        series_number=facts["series"].astype(float),
        image_number=facts["image"].astype(float),
        image=facts.index.astype("str"),
    )
