"""An invented cohort with a known answer, for the demo and the tests."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from keras_ad.cohorts.manifest import write_manifest
from keras_ad.errors import InputError
from keras_ad.files import atomic, fingerprint
from keras_ad.imaging.synthetic_heads import Space, make_anatomy, make_head
from keras_ad.jobs import default_jobs
from keras_ad.progress import Progress
from keras_ad.settings.regions import ATLAS_REGIONS

# Raise this when the same arguments would give other heads.
GENERATOR_VERSION = 1
GIB_PER_JOB = 0.5
VOXEL_MM_RANGE = (1, 8)

ALZHEIMER_PATTERN = tuple(
    site
    for site in ATLAS_REGIONS
    if site.startswith(("hippocampus", "entorhinal", "amygdala", "ventricle"))
)

# By CDR: the range of the grade, and the mean and SD of the MMSE.
GRADES = {0: (0.0, 0.2), 1: (0.5, 0.8), 2: (0.8, 1.0)}
MMSE = {0: (28.0, 2.0), 1: (24.0, 3.0), 2: (19.0, 4.0)}
SHARE_OF_CDR_2 = 0.3
AGES = (60, 90)


@dataclass(frozen=True)
class Person:
    subject: str
    age: int
    sex: str
    mmse: int
    cdr: int
    atrophy: float
    """The planted grade, from 0 to 1."""


def write_cohort(
    folder: Path,
    people: int,
    seed: int = 0,
    *,
    voxel_mm: float = 2.0,
    space: Space = "native",
    atrophy_in: Sequence[str] = ALZHEIMER_PATTERN,
    jobs: int | None = None,
) -> Path:
    """Write the heads that `folder` still lacks and their manifest, and return the latter's path.

    Every second person has dementia, and atrophy in the sites named. A person depends only on the
    seed and their number, so a larger cohort contains a smaller one.
    """
    _check(people, seed, voxel_mm, space, atrophy_in)
    key = fingerprint(GENERATOR_VERSION, seed, float(voxel_mm), space, sorted(atrophy_in))
    randomness = [np.random.default_rng([seed, number]) for number in range(people)]
    persons = [_invent_person(number, rng) for number, rng in enumerate(randomness)]
    images = [folder.absolute() / f"heads-{key}" / f"{one.subject}.nii.gz" for one in persons]
    missing = [number for number, image in enumerate(images) if not image.is_file()]

    def write_head(number: int) -> None:
        head = make_head(anatomy, persons[number].atrophy, space, randomness[number])
        with atomic(images[number]) as draft:
            head.to_filename(draft)

    if missing:
        anatomy = make_anatomy(voxel_mm, atrophy_in)
        with (
            Progress("Inventing heads", len(missing), "heads") as progress,
            ThreadPoolExecutor(jobs or default_jobs(GIB_PER_JOB)) as threads,
        ):
            for _ in threads.map(write_head, missing):
                progress.advance()

    rows = pd.DataFrame(map(asdict, persons))
    rows = rows.assign(cohort="synthetic", image=list(map(str, images)), space=space)
    write_manifest(rows, folder / "manifest.csv")
    return folder / "manifest.csv"


def _invent_person(number: int, rng: np.random.Generator) -> Person:
    cdr = 0 if number % 2 == 0 else 2 if rng.random() < SHARE_OF_CDR_2 else 1
    return Person(
        subject=f"SYN_{number + 1:04}",
        age=int(rng.integers(*AGES, endpoint=True)),
        sex=str(rng.choice(["F", "M"])),
        mmse=int(np.clip(round(rng.normal(*MMSE[cdr])), 0, 30)),
        cdr=cdr,
        atrophy=round(rng.uniform(*GRADES[cdr]), 3),
    )


def _check(people: int, seed: int, voxel_mm: float, space: str, atrophy_in: Sequence[str]) -> None:
    finest, coarsest = VOXEL_MM_RANGE
    problems = [
        f"Atrophy cannot be planted in {site}. Choose from {', '.join(ATLAS_REGIONS)}."
        for site in atrophy_in
        if site not in ATLAS_REGIONS
    ]
    if people < 1:
        problems.append(f"A synthetic cohort cannot have {people} people. Ask for 1 or more.")
    if seed < 0:
        problems.append(f"The seed is {seed}. Give 0 or more.")
    if not finest <= voxel_mm <= coarsest:
        problems.append(f"Voxels cannot be {voxel_mm} mm. Choose from {finest} to {coarsest}.")
    if space not in ("native", "mni"):
        problems.append(f"Synthetic heads cannot be in {space} space. Choose native or mni.")
    if problems:
        raise InputError(*problems)
