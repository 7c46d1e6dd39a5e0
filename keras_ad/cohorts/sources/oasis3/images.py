"""OASIS-3's T1w images. Their names tell person and day, so the layout does not matter."""

import re

import pandas as pd

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.oasis3.names import PERSON, scan_names

T1W = re.compile(rf"/sub-({PERSON})_sess?-d(-?\d+)(?:_[^/]*)?_T1w\.nii(?:\.gz)?$")
# Other contrasts, PET and sidecars; but not FreeSurfer's folders, which have the same names.
OWN_FILE = re.compile(rf"/sub-({PERSON})_sess?-[^/]*\.(?:nii|nii\.gz|json|bval|bvec|tsv)$")


def take_images(download: Download) -> tuple[pd.DataFrame, set[str]]:
    """The T1w images, and the people who have an image of any kind."""
    files = {file: match[1] for file in download.files() if (match := OWN_FILE.search(file))}
    download.take(files)
    matches = [match for match in map(T1W.search, files) if match]
    images = pd.DataFrame(
        [(*match.groups(), match.string) for match in matches],
        index=[match.string for match in matches],
        columns=["subject", "day", "image"],
        dtype="str",
    ).astype({"day": float})
    return images.assign(scan=scan_names(images)), set(files.values())
