"""Heads that share an outline and ventricles, and have folds of their own."""

import nibabel as nib
import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

VOLUME, PICTURE = (28, 32, 24), (72, 64)


def head(number, shape=VOLUME):
    radius = np.linalg.norm(
        np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij"), axis=0
    )
    folds = ndimage.gaussian_filter(np.random.default_rng(number).standard_normal(shape), 1.2)
    tissue = np.where(radius < 0.2, 30, 150 + 25 * folds / folds.std())
    return ndimage.gaussian_filter(tissue * (radius < 0.8), 0.6)


def disguised(voxels, seed=0):
    """Turned, shifted, shaded, dimmed and noisy."""
    moved = ndimage.rotate(voxels, 3 * (-1) ** seed, reshape=False, order=1)
    moved = ndimage.shift(moved, (2, -1.5, 1)[: voxels.ndim], order=1)
    noise = np.random.default_rng([seed, 1]).normal(0, 4, voxels.shape)
    return 0.6 * (moved * np.linspace(0.8, 1.2, voxels.shape[-1]) + noise)


def rows_of(folder, images):
    """`images` maps `subject` or `subject_more` to voxels. Odd numbers have dementia."""
    rows = []
    for scan, voxels in images.items():
        path, subject = (
            folder / f"{scan}.{'png' if voxels.ndim == 2 else 'nii'}",
            scan.split("_")[0],
        )
        if voxels.ndim == 2:
            Image.fromarray(voxels.clip(0, 255).astype(np.uint8)).save(path)
        else:
            nib.Nifti1Image(voxels.astype(np.float32), np.diag([5, 5, 5, 1])).to_filename(path)
        rows.append((subject, scan, str(path), "aligned", int(subject[-1]) % 2))
    return pd.DataFrame(rows, columns=["subject", "scan", "image", "space", "cdr"])


def people(count, shape=VOLUME):
    return {f"p{number}": head(number, shape) for number in range(count)}
