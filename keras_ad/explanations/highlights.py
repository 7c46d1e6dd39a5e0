"""The pixels that a map highlights, and as many elsewhere that lie in patches of the same kind."""

import numpy as np
from scipy import ndimage

DARKEST_TISSUE = 0.05
TIE_PATCHES_IN_A_SIDE = 16


def head_of(pixels: np.ndarray) -> np.ndarray:
    """All but the dark surround. A slice that is dark throughout counts whole."""
    head = ndimage.binary_fill_holes(pixels > DARKEST_TISSUE)
    return head if head.any() else np.ones_like(head)


def top_pixels(
    values: np.ndarray, head: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of that share of the head where the values are highest."""
    # Maps have plateaus. Broken in reading order, the ties of any two maps would agree.
    ties = ndimage.gaussian_filter(rng.random(head.shape), len(head) / TIE_PATCHES_IN_A_SIDE)
    inside = np.flatnonzero(head)
    order = np.lexsort((ties[head], values[head]))
    mask = np.zeros(head.shape, bool)
    mask.flat[inside[order[-max(1, round(share * len(inside))) :]]] = True
    return mask


def displaced(values: np.ndarray, head: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The map, shifted at random within the head's box. What leaves one side enters the other."""
    (box,) = ndimage.find_objects(head.astype(np.int8))
    moved = values.copy()
    moved[box] = np.roll(values[box], rng.integers(values[box].shape), axis=(0, 1))
    return moved
