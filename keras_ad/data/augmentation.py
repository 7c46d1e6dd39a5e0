"""The six augmentations of Vi-ADiM's Table 1."""

import numpy as np
from PIL import Image

ROTATION_DEGREES = 5
SHIFT_SHARE = 0.05
CROP_PADDING_SHARE = 4 / 224
SCALES = (0.9, 1.1)
JITTER = 0.1
NOISE_SD = 0.05


def augmented(slices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`(batch, size, size, 1)` gray values in [0, 1], each slice changed in its own way."""
    moved = np.stack([_moved(pixels, rng) for pixels in slices[..., 0]])[..., None]
    return _noisy(_jittered(moved, rng), rng)


def _moved(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rotation, translation, scaling and the padded crop as one warp, which blurs only once."""
    size = len(pixels)
    angle = np.radians(rng.uniform(-ROTATION_DEGREES, ROTATION_DEGREES))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    to_source = turn / rng.uniform(*SCALES)
    padding = round(CROP_PADDING_SHARE * size)
    shift = rng.uniform(-SHIFT_SHARE, SHIFT_SHARE, 2) * size + rng.integers(
        -padding, padding + 1, 2
    )
    offset = size / 2 - to_source @ (size / 2 + shift)
    matrix = np.column_stack([to_source, offset]).ravel().tolist()
    warped = Image.fromarray(pixels).transform(
        (size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )
    return np.asarray(warped)


def _jittered(slices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Brightness and contrast. Saturation does nothing to gray."""
    brightness, contrast = rng.uniform(1 - JITTER, 1 + JITTER, (2, len(slices), 1, 1, 1)).astype(
        "f4"
    )
    slices = (slices * brightness).clip(0, 1)
    mean = slices.mean((1, 2), keepdims=True)
    return (mean + (slices - mean) * contrast).clip(0, 1)


def _noisy(slices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (slices + NOISE_SD * rng.standard_normal(slices.shape, np.float32)).clip(0, 1)
