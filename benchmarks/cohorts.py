"""Invented people, half of them with dementia."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import PAPER_VOLUMES, VOLUME_LIMITS
from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.imaging.synthetic import write_cohort

# Its six equal boxes are crops of the paper's size.
BLOCK = (64, 96, 25)
# 496 tokens. A small network leaves the rest of a command's work in view.
REDUCED = """
network = {tubelet = [5, 8, 8], width = 32, depth = 1, heads = 2, mlp_width = 64}
split.folds = 2
"""


def blocks(folder: Path, people: int) -> Path:
    """Aligned volumes of noise, no two alike, which are quick to make by the thousand."""
    folder.mkdir(parents=True)
    rng, ill = np.random.default_rng(0), np.arange(people) % 2
    images = [folder / f"P{number}.nii" for number in range(people)]
    for image, is_ill in zip(images, ill, strict=True):
        voxels = rng.integers(1, 200 - 20 * is_ill, BLOCK, np.uint8)
        voxels[:4] = 255
        nib.Nifti1Image(voxels, np.eye(4)).to_filename(image)
    rows = {
        "subject": [image.stem for image in images],
        "cohort": "synthetic",
        "image": images,
        "space": "aligned",
        "age": rng.integers(60, 90, people),
        "sex": rng.choice(["F", "M"], people),
        "mmse": rng.integers(24, 31, people) - 4 * ill,
        "cdr": ill,
    }
    write_manifest(_with_volumes(pd.DataFrame(rows), ill), folder / "manifest.csv")
    return folder / "manifest.csv"


def brains(folder: Path, people: int) -> Path:
    """Bare brains on the template's grid of 1 mm, as `preprocess` leaves them."""
    manifest = write_cohort(folder, people, voxel_mm=1, space="mni")
    rows = read_manifest(manifest)
    write_manifest(_with_volumes(rows, rows["atrophy"].to_numpy(float)), manifest)
    return manifest


def _with_volumes(rows: pd.DataFrame, atrophy: np.ndarray) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    for name in PAPER_VOLUMES:
        usual = np.sqrt(VOLUME_LIMITS[name].lowest * VOLUME_LIMITS[name].highest)
        change = 0.2 if name.startswith(("ventricle", "csf")) else -0.2
        rows[name] = np.rint(usual * (change * atrophy + rng.normal(1, 0.1, len(rows))))
    return rows
