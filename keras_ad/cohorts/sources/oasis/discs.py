"""The trees that OASIS-1's and OASIS-2's archives unpack to."""

import re

import pandas as pd

from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.runs import first_runs
from keras_ad.errors import InputError

# OASIS-1's files name their session. In OASIS-2 only the folder does.
_OASIS1 = r"/(OAS1_\d{4,}_MR\d)_mpr"
AVERAGE = re.compile(_OASIS1 + r"_n\d_anon_sbj_111\.(?:hdr|img)$")
ATLAS_BRAIN = re.compile(_OASIS1 + r"_n\d_anon_111_t88_masked_gfc\.(?:hdr|img)$")
OASIS1_RUN = re.compile(_OASIS1 + r"-\d+_anon\.(?:hdr|img)$")
OASIS2_RUN = re.compile(r"/(OAS2_\d{4,}_MR\d)/(?:RAW/)?mpr-\d+(?:\.nifti)?\.[\w.]+$")
# FreeSurfer's discs have session folders of the same names, with other things in them.
OWN_FILE = re.compile(
    r"/OAS[12]_\d+_MR\d(?:/(?:RAW|OLD|PROCESSED|FSL_SEG)/|\.(?:txt|xml)$|(?:_|/)mpr.*\.(?:hdr|img)$)"
)


def take_images(download: Download) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One image for each session, and the exclusions of those passed over."""
    scans = [scan for scan in download.scans() if "/OAS1_" in scan or "/OAS2_" in scan]
    averages, brains = _sessions(scans, AVERAGE), _sessions(scans, ATLAS_BRAIN)
    runs = _sessions(scans, OASIS1_RUN, OASIS2_RUN)
    native = pd.concat([averages, runs[~runs["scan"].isin(averages["scan"])]], ignore_index=True)
    if native.empty and brains.empty:
        return native, exclusions(native, "")
    download.take([*filter(OWN_FILE.search, download.files()), *native["image"]])

    if download.aligned and brains.empty:
        raise InputError(
            f"{native['image'].iloc[0]}: these images are not aligned, and the download has none "
            "in atlas space (T88_111). Leave out --aligned."
        )
    if not download.aligned and native.empty:
        raise InputError(
            f"{brains['image'].iloc[0]}: these brains are in atlas space, and the download has "
            "none in their own (SUBJ_111 or RAW). Add --aligned."
        )
    # These releases' headers do not tell a good run from a bad one.
    return first_runs(brains if download.aligned else native, is_sound=lambda _: True)


def _sessions(scans: list[str], *patterns: re.Pattern[str]) -> pd.DataFrame:
    matches = [match for pattern in patterns for match in map(pattern.search, scans) if match]
    images = pd.DataFrame(
        [(match[1], match.string) for match in matches], columns=["scan", "image"], dtype="str"
    )
    names = images["scan"].str
    return images.assign(subject=names[: -len("_MR1")], cohort="OASIS-" + names[3:4])
