"""What the folders of a home-made data set say: the class, the person and the visit."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from keras_ad.cohorts.people.labels import DIAGNOSIS_OF_CDR

_GAP = r"[\W_]*"
_ILL = f"{_GAP}(?:dement(?:ed|ia)|impair(?:ed|ment))"
CDR_FOLDERS = {
    0: f"(?:non?|not){_ILL}",
    0.5: f"very{_GAP}mild(?:ly)?{_ILL}",
    1: f"mild(?:ly)?{_ILL}",
    2: f"moderate(?:ly)?{_ILL}",
    3: f"severe(?:ly)?{_ILL}",
}
DIAGNOSIS_FOLDERS = {
    "CN": f"cn|nc|nl|hc|(?:healthy|normal)?{_GAP}controls?|healthy|(?:cognitively{_GAP})?normal",
    "MCI": f"[elps]?mci|mild{_GAP}cognitive{_GAP}impairment",
    "AD": f"ad|alzheimer{_GAP}s?(?:{_GAP}disease)?|dement(?:ed|ia)",
}
_VISIT = (
    r"ses(?:sion)?(?:[-_ ][a-z\d]+|\d+)|baseline|bl|screening|follow[-_ ]?up\d*"
    r"|(?:visit|mri?|scan|study|exam|run|tp|timepoint|wave|year|month|week|day)[-_ ]?\d+"
    r"|[vm]\d\d?|d\d{4}|(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d(?:[-_ T][\d_.-]+)?"
)
# Words that sort files by anything but the person. A number may follow, as in fold2.
_FILLER = (
    r"(?:train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|fold|split|set|batch|part|dis[ck]|site"
    r"|cent(?:er|re)|group|class|label|stage|data|(?:image|img|picture|slice|scan|view|frame)s?"
    r"|png|jpe?g|dicom|dcm|nifti|raw|orig(?:inal)?|aug(?:mented)?|(?:pre)?processed|resized"
    r"|flip(?:ped)?|rot(?:ated)?|copy|final|combined|ax(?:ial)?|cor(?:onal)?|sag(?:ittal)?"
    r"|patients|subjects|cases|left|right|t1w?|mri|mpr(?:age)?|brain|anat|output)(?:[-_ ]?\d+)?"
)
_CLASS = "|".join([*CDR_FOLDERS.values(), *DIAGNOSIS_FOLDERS.values()])
_NO_PERSON = re.compile(f"(?:(?:{_CLASS}|{_VISIT}|{_FILLER}){_GAP})+", re.IGNORECASE)
_AFTER_PERSON = re.compile(rf"(?:[\W_]+(?:{_VISIT}|{_FILLER}))+$", re.IGNORECASE)
_VISITS = re.compile(rf"(?<![a-z\d])(?:{_VISIT})(?![a-z\d])", re.IGNORECASE)


class FolderFacts(NamedTuple):
    cdr: float | None
    diagnosis: str | None
    person: str | None
    """The first name below the class that is not known to be something else."""
    visit: str
    """Words such as baseline or visit2, from anywhere in the path."""


@lru_cache(maxsize=1024)
def folder_facts(folder: str) -> FolderFacts:
    """`folder` starts at the top of the data set."""
    names = PurePath(folder.lstrip(os.sep)).parts
    classes = [(at, rating) for at, name in enumerate(names) if (rating := _class_of(name))]
    level, (cdr, diagnosis) = classes[-1] if classes else (-1, (None, None))
    people = (name for name in names[level + 1 :] if not _NO_PERSON.fullmatch(name))
    person = next((_AFTER_PERSON.sub("", name) for name in people), None)
    return FolderFacts(cdr, diagnosis, person, "_".join(dict.fromkeys(_VISITS.findall(folder))))


def facts_table(folders: Sequence[str], index: Sequence[str]) -> pd.DataFrame:
    facts = pd.DataFrame(map(folder_facts, folders), index=index, columns=FolderFacts._fields)
    facts = facts.astype({"cdr": float, "diagnosis": "str", "person": "str", "visit": "str"})
    # A cohort is labelled by CDR as soon as anybody has one, so all must have one or none.
    if (facts["cdr"].isna() & facts["diagnosis"].notna()).any():
        facts["cdr"] = float("nan")
    return facts


@lru_cache(maxsize=1024)
def _class_of(name: str) -> tuple[float | None, str] | None:
    def is_called(spelling: str) -> bool:
        padded = rf"\d*(?:{_GAP}{_FILLER})*{_GAP}(?:{spelling})(?:{_GAP}{_FILLER})*"
        return bool(re.fullmatch(padded, name, re.IGNORECASE))

    # The name of a whole data set, as in Alzheimer_MRI or AugmentedAlzheimerDataset, is no class.
    if re.search("(?i)alzheimer.*(mri|data)", name) or not re.search(f"(?i){_CLASS}", name):
        return None
    ratings = [
        *((cdr, DIAGNOSIS_OF_CDR[cdr]) for cdr, words in CDR_FOLDERS.items() if is_called(words)),
        *((None, label) for label, words in DIAGNOSIS_FOLDERS.items() if is_called(words)),
    ]
    return next(iter(ratings), None)
