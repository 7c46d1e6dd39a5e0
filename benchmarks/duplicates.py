"""How well the same head under two IDs is told from two heads, on OASIS-1's slabs and slices.

The method was developed on every second person by ID. This scores it on the others.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from keras_ad.data.likeness import details_of
from keras_ad.data.likeness_scores import SAME_HEAD, closest_pairs
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.slices import is_slice, load_slice

KINDS = {"Slabs": "oasis1-slabs/*.nii.gz", "Slices, three views": "oasis1-slices/*.jpg"}
SHIFT_VOXELS = (1, 4)
DEGREES = (1, 4)
BIAS = 0.15
NOISE = 0.05
GAIN = 0.7


def disguised(voxels: np.ndarray, voxel_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    axes = voxels.ndim
    axis = rng.standard_normal(3) if axes == 3 else np.array([0.0, 0, 1])
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(*DEGREES), degrees=True)
    matrix = turn.as_matrix()[:axes, :axes] * voxel_mm / voxel_mm[:, None]
    middle = np.array(voxels.shape) / 2
    shift = rng.uniform(*SHIFT_VOXELS, axes) * rng.choice([-1, 1], axes)
    moved = ndimage.affine_transform(voxels, matrix, middle - matrix @ middle + shift, order=1)
    bias = ndimage.zoom(rng.normal(0, BIAS, (3,) * axes), np.array(voxels.shape) / 3, order=1)
    noise = rng.normal(0, NOISE * np.percentile(voxels[voxels > 0], 99), voxels.shape)
    return GAIN * (moved * np.exp(bias) + noise).astype(np.float32)


def write_copy(image: Path, folder: Path, rng: np.random.Generator) -> Path:
    if is_slice(image):
        pixels = disguised(load_slice(image), np.ones(2), rng)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / image.name)
    else:
        scan = load_scan(image)
        voxels = disguised(np.asarray(scan.dataobj), nib.affines.voxel_sizes(scan.affine), rng)
        nib.Nifti1Image(voxels, scan.affine).to_filename(folder / image.name)
    return folder / image.name


def person(image: Path) -> str:
    return image.name[: len("OAS1_0001")]


def likenesses(images: list[Path], subjects: list[str]) -> pd.Series:
    _, details = details_of(pd.Series(images), jobs=1)
    return pd.Series({(a, b): each for a, b, each in closest_pairs(details, pd.Series(subjects))})


def main(data: Path) -> None:
    people = sorted(set(map(person, data.glob(KINDS["Slices, three views"]))))
    print(
        "| Images | Scans | Highest of two heads | Copies found | Lowest copy | Median copy "
        "| CPU ms a scan |\n" + "|---" * 7 + "|"
    )
    for kind, pattern in KINDS.items():
        images = [image for image in sorted(data.glob(pattern)) if person(image) in people[1::2]]
        subjects, rng, started = (
            list(map(person, images)),
            np.random.default_rng(0),
            time.process_time(),
        )
        clean = likenesses(images, subjects)
        seconds = (time.process_time() - started) / len(images)
        with TemporaryDirectory() as folder:
            copies = [write_copy(image, Path(folder), rng) for image in images]
            scores = likenesses(images + copies, subjects + [f"{who} again" for who in subjects])
        true = scores.reindex([(a, a + len(images)) for a in range(len(images))], fill_value=0)
        print(
            f"| {kind} | {len(images)} | {clean.max():.2f} | {(true >= SAME_HEAD).sum()} "
            f"| {true.min():.2f} | {true.median():.2f} | {1000 * seconds:.0f} |"
        )
        false = scores.drop(true.index, errors="ignore")
        print(f"Beside the copies, the highest of two heads is {false.max():.2f}.", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that KERAS_AD_TEST_DATA names")
    main(parser.parse_args().data)
