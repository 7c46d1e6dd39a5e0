"""Four faults of a scan, made with TorchIO. Importing this loads PyTorch.

- Motion: the head moves twice, about a third and two thirds of the way through k-space, each time
  to 2 degrees and 2 mm from where it lay.
- Bias field: the exponential of a cubic polynomial, whose coefficients lie within 0.15 of zero.
- Noise: Gaussian, with a standard deviation of 5% of the brightest tissue.
- Misalignment: a turn of 2 degrees and a shift of 2 mm.

Directions are random. A picture moves in its own plane, and counts as 200 mm along its longer side.
The first three leave the background empty, as stripping the skull would.
"""

from collections.abc import Iterator

import nibabel as nib
import numpy as np
import torchio as tio

from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.scans import BRIGHTEST_PERCENTILE

DEGREES = 2.0
SHIFT_MM = 2.0
MOMENTS = np.array([1 / 3, 2 / 3])
MOMENT_SPREAD = 0.1
BIAS_COEFFICIENT = 0.15
CUBIC_TERMS = 20
NOISE_SHARE = 0.05
PICTURE_MM = 200
# A slab is cut from a head that goes on, so what moves into it is tissue.
MARGIN_MM = 6


def perturbed_scans(scan: nib.Nifti1Image, rng: np.random.Generator) -> Iterator[nib.Nifti1Image]:
    """In the order of the module's list, on the scan's own grid."""
    upwards, forwards, across = Grid.of(scan).axes
    # TorchIO fills k-space along the last axis, and a scanner from back to front.
    order = [upwards, across, forwards]
    voxel_mm = nib.affines.voxel_sizes(scan.affine)[order]
    for voxels in _perturbed(np.asarray(scan.dataobj).transpose(order), voxel_mm, rng):
        yield nib.Nifti1Image(voxels.transpose(np.argsort(order)), scan.affine)


def perturbed_pictures(pixels: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    pixel_mm = np.full(3, PICTURE_MM / max(pixels.shape))
    return (voxels[0].T for voxels in _perturbed(pixels.T[None], pixel_mm, rng))


def _perturbed(
    voxels: np.ndarray, voxel_mm: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    darkest, is_flat = voxels.min(), len(voxels) == 1
    signal = (voxels - darkest).astype(np.float32)
    is_head = signal > 0
    brightest = float(np.percentile(signal[is_head], BRIGHTEST_PERCENTILE))

    degrees, shifts = _movements(len(MOMENTS), is_flat, rng)
    moments = MOMENTS + rng.uniform(-MOMENT_SPREAD, MOMENT_SPREAD, len(MOMENTS))
    motion = tio.Motion(degrees, shifts, moments, "linear")
    yield darkest + is_head * _moved(motion, signal, voxel_mm).clip(0)

    # Without the constant term, which would only scale the image.
    coefficients = [0.0, *rng.uniform(-BIAS_COEFFICIENT, BIAS_COEFFICIENT, CUBIC_TERMS - 1)]
    yield darkest + tio.BiasField(coefficients, order=3)(signal[None])[0]

    noise = tio.Noise(0.0, NOISE_SHARE * brightest, seed=int(rng.integers(2**31)))
    yield darkest + is_head * np.abs(noise(signal[None])[0])

    (turn,), (shift,) = _movements(1, is_flat, rng)
    misalignment = tio.Affine((1, 1, 1), tuple(turn), tuple(shift), default_pad_value=0)
    yield darkest + _moved(misalignment, signal, voxel_mm)


def _movements(
    count: int, is_flat: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each, the degrees about the three axes and the millimetres along them."""
    directions = rng.standard_normal((2, count, 3))
    if is_flat:
        directions *= np.array([[[1, 0, 0]], [[0, 1, 1]]])
    turns, shifts = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    return DEGREES * turns, SHIFT_MM * shifts


def _moved(transform: tio.Transform, signal: np.ndarray, voxel_mm: np.ndarray) -> np.ndarray:
    margins = np.ceil(MARGIN_MM / voxel_mm).astype(int) * (np.array(signal.shape) > 1)
    padded = np.pad(signal, np.c_[margins, margins], mode="edge")
    # TorchIO's motion turns about the origin, so that must be the middle of the image.
    corner = -voxel_mm * (np.array(padded.shape) - 1) / 2
    affine = nib.affines.from_matvec(np.diag(voxel_mm), corner)
    moved = transform(tio.ScalarImage(tensor=padded[None], affine=affine)).numpy()[0]
    return moved[tuple(map(slice, margins, margins + signal.shape))]
