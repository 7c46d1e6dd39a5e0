"""Which files make up the BIDS datasets of a download."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.tables.table import is_table

NO_SESSION = ""
IN_PERSON = re.compile(r"(.*)/(sub-[^/]+)/")
_IN_SESSION = r"(.*)/(sub-[^/]+)/(?:(ses-[^/]+)/)?"
T1W = re.compile(_IN_SESSION + r"anat/sub-[^/]+_T1w\.nii(?:\.gz)?")
SCANS = re.compile(_IN_SESSION + r"sub-[^/]+_scans\.tsv")
SESSIONS = re.compile(r"(.*)/sub-[^/]+/sub-[^/]+_sessions\.tsv")
PARTICIPANTS = re.compile(r"(.*)/participants\.tsv")
NOT_RAW = ("derivatives", "sourcedata", "code", "stimuli")
# A table under another name is taken for participants.tsv only if it describes people.
DESCRIPTIONS = {"sex", "gender", "age", "age_bl", "diagnosis", "cdr", "cdr_global"}


@dataclass(frozen=True)
class Layout:
    """Each table with its dataset: the path of a folder, or of a table that stands alone."""

    images: pd.DataFrame  # dataset, subject, session, image
    folders: pd.DataFrame  # dataset, subject, for everyone who has one
    participants: dict[str, str]
    sessions: dict[str, str]
    scans: dict[str, str]

    @property
    def datasets(self) -> list[str]:
        return sorted(
            {*self.images["dataset"], *self.participants.values(), *self.sessions.values()}
        )


def take_layout(download: Download) -> Layout | None:
    files = download.files(".tsv", "_t1w.nii", "_t1w.nii.gz")
    tops = [*download.sources, download.unpack_to]

    @cache
    def is_raw(dataset: str) -> bool:
        """What lies above the source does not count: the user may ask for a derivative."""
        path = Path(dataset)
        below = [path.relative_to(top).parts for top in tops if path.is_relative_to(top)]
        return not below or any(set(folders).isdisjoint(NOT_RAW) for folders in below)

    def matching(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return [match for match in map(pattern.fullmatch, files) if match and is_raw(match[1])]

    t1w = matching(T1W)
    images = pd.DataFrame(
        [(*match.groups(NO_SESSION), match.string) for match in t1w],
        index=[match.string for match in t1w],
        columns=["dataset", "subject", "session", "image"],
        dtype="str",
    )
    participants, sessions, scans = (
        {match.string: match[1] for match in matching(pattern)}
        for pattern in (PARTICIPANTS, SESSIONS, SCANS)
    )
    download.take([*participants, *sessions, *scans])
    with_images = set(images["dataset"])
    # A table given beside a dataset that has none of its own is that dataset's.
    if not participants and not sessions and len(with_images) <= 1:
        for table in _loose_tables(download, for_images=bool(with_images)):
            participants[table] = min(with_images, default=table)
        download.take(participants)
    folders = _folders(download, with_images)
    _take_the_rest(download, with_images)
    layout = Layout(images, folders, participants, sessions, scans)
    return layout if layout.datasets else None


def _loose_tables(download: Download, for_images: bool) -> list[str]:
    """Beside another cohort, a table with a row per person is an extra table, and not ours."""
    may_be_per_person = for_images or len(download.sources) == 1
    return [
        str(path)
        for path in download.named_files()
        if is_table(str(path))
        and any(
            "participant_id" in header
            and "subject" not in header
            and not header.isdisjoint(DESCRIPTIONS)
            and (may_be_per_person or "session_id" in header)
            for header in download.headers(path)
        )
    ]


def _folders(download: Download, datasets: set[str]) -> pd.DataFrame:
    matches = map(IN_PERSON.match, download.files() if datasets else ())
    people = {match.groups() for match in matches if match and match[1] in datasets}
    return pd.DataFrame(sorted(people), columns=["dataset", "subject"], dtype="str")


def _take_the_rest(download: Download, datasets: set[str]) -> None:
    """All but FreeSurfer's results, and tables about several people: others may join those."""

    @cache
    def below_dataset(folder: str) -> tuple[str, ...] | None:
        if folder in datasets:
            return ()
        parent, _, name = folder.rpartition("/")
        above = below_dataset(parent) if parent else None
        return None if above is None else (*above, name)

    def is_ours(file: str) -> bool:
        folder, _, name = file.rpartition("/")
        folders = below_dataset(folder)
        if folders is None or name.endswith(".stats"):
            return False
        if not folders:
            return name.endswith(".json") or name.startswith(("README", "CHANGES", "LICENSE"))
        if folders[0].startswith("sub-"):
            return True
        is_shared = (is_table(file) or name.endswith(".txt")) and not name.startswith("sub-")
        return folders[0] in NOT_RAW and (not is_shared or name == "participants.tsv")

    if datasets:
        download.take(file for file in download.files() if is_ours(file))
