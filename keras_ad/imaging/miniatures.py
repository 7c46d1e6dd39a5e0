"""Small copies of volumes and pictures, laid over each other in a few milliseconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import nibabel as nib
import numpy as np
from scipy import ndimage

from keras_ad.imaging.boxes import VOXEL_SIGMA

# By the number of axes: about how many points of a miniature lie in the head.
POINTS = {2: 5_000, 3: 40_000}
# In steps of the miniature, from coarse to fine.
ALIGNING_BLURS = (3.0, 1.5, 0.7)
SURROUNDINGS = 2.0
# Keeps the noise of the dark background from counting as contrast. Tissue is about 1.
DARK = 0.3
BRIGHTNESS_BLUR = 1.5
BLANK_BELOW = 0.7
POINTS_THAT_ALIGN = 2_500
POINTS_OF_DETAIL = 10_000
MOST_ITERATIONS = 12
SETTLED_STEPS = 0.02
DAMPING = 0.01


def fitting_step(voxels: np.ndarray, affine: np.ndarray) -> float:
    """The distance between the points of this image's miniature, in the affine's units."""
    sizes = nib.affines.voxel_sizes(affine)
    head = np.count_nonzero(voxels > voxels.mean()) * sizes.prod()
    return float(max(sizes.min(), (head / POINTS[voxels.ndim]) ** (1 / voxels.ndim)))


@dataclass(frozen=True)
class Miniature:
    values: np.ndarray
    """0 in the background, and about 1 in tissue."""
    to_index: np.ndarray
    """An affine, from steps away from the middle of the head."""

    @classmethod
    def of(cls, voxels: np.ndarray, affine: np.ndarray, step: float) -> Self:
        strides = np.maximum(step / nib.affines.voxel_sizes(affine), 1)
        voxels = _blurred(voxels, VOXEL_SIGMA * np.sqrt(strides**2 - 1), strides)
        values = (voxels - np.percentile(voxels, 2)).clip(0)
        is_head = values >= values.mean()
        to_index = np.linalg.inv(affine[:-1, :-1] * strides / step)
        middle = ndimage.center_of_mass(is_head)
        return cls(
            values / (values[is_head].mean() or 1), nib.affines.from_matvec(to_index, middle)
        )

    def blurred(self, sigma: float) -> np.ndarray:
        each_axis = np.ones(self.values.ndim)
        return _blurred(self.values, sigma * each_axis, each_axis) if sigma else self.values

    def brightness(self, indices: np.ndarray) -> np.ndarray:
        return _at(self.blurred(BRIGHTNESS_BLUR), indices)

    def contrast(self, blur: float) -> np.ndarray:
        """Against the surroundings, so that neither a gain nor a bias field shows in it."""
        around = self.blurred(blur + SURROUNDINGS)
        return (self.blurred(blur) - around) / (around + DARK)

    def inside(self) -> np.ndarray:
        """The points in the head: at least one."""
        indices = np.argwhere(self.values >= min(DARK, self.values.max()))
        return nib.affines.apply_affine(np.linalg.inv(self.to_index), indices)

    def indices(self, points: np.ndarray, pose: np.ndarray) -> np.ndarray:
        affine = self.to_index @ pose
        return affine[:-1, :-1] @ points.T + affine[:-1, -1:]

    def covers(self, indices: np.ndarray) -> np.ndarray:
        ends = np.array(self.values.shape)[:, None] - 0.5
        return ((indices >= -0.5) & (indices <= ends)).all(axis=0)


@dataclass(frozen=True)
class Average:
    """A cohort's mean head. Two scans of one head come to lie on it in the same way."""

    head: Miniature

    @classmethod
    def of(cls, heads: Sequence[Miniature]) -> Self:
        axes = heads[0].values.ndim
        reaches = [np.abs(head.inside()).max(axis=0) for head in heads]
        reach = np.ceil(np.median(reaches, axis=0)).astype(int) + 2
        grid = np.indices(2 * reach + 1).reshape(axes, -1).T - reach

        def mean(poses: Sequence[np.ndarray]) -> Miniature:
            total = sum(
                _at(head.values, head.indices(grid, pose))
                for head, pose in zip(heads, poses, strict=True)
            )
            values = np.reshape(total, 2 * reach + 1) / len(heads)
            return Miniature(values, nib.affines.from_matvec(np.eye(axes), reach))

        rough = cls(mean([np.eye(axes + 1)] * len(heads)))
        return cls(mean([rough.pose_of(head) for head in heads]))

    @cached_property
    def points(self) -> np.ndarray:
        """Within the head, in random order."""
        return np.random.default_rng(0).permutation(self.head.inside())[:POINTS_OF_DETAIL]

    def detail_of(self, head: Miniature) -> np.ndarray:
        """Its finest contrast at each of the points, or 0 where it shows nothing."""
        indices = head.indices(self.points, self.pose_of(head))
        detail = ndimage.map_coordinates(head.contrast(0), indices, mode="reflect")
        # The edge of a blank part would make two people alike who both have one.
        is_lit = head.brightness(indices) > BLANK_BELOW * self._brightness
        return detail * (head.covers(indices) & is_lit)

    def pose_of(self, head: Miniature) -> np.ndarray:
        """The affine from the points to the same places in that head, by Gauss-Newton steps."""
        axes = head.values.ndim
        pose = np.eye(axes + 1)
        for blur, (points, wanted, slopes) in self._landmarks.items():
            contrast = head.contrast(blur)
            for _ in range(MOST_ITERATIONS):
                indices = head.indices(points, pose)
                seen = head.covers(indices)
                change = _change(_at(contrast, indices[:, seen]), wanted[seen], slopes[seen])
                change = change.reshape(axes, -1)
                pose = pose - pose[:, :-1] @ (change / self._levers)
                if np.abs(change).max() < SETTLED_STEPS:
                    break
        return pose

    @cached_property
    def _indices(self) -> np.ndarray:
        """Of the points, in the mean head itself."""
        return self.head.indices(self.points, np.eye(len(self.head.to_index)))

    @cached_property
    def _brightness(self) -> np.ndarray:
        return self.head.brightness(self._indices)

    @cached_property
    def _levers(self) -> np.ndarray:
        """In these units, each number of an affine moves the points about equally far."""
        return np.append(np.full(self.points.shape[1], self.points.std(axis=0).max() + 1), 1)

    @cached_property
    def _landmarks(self) -> dict[float, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each blur: some points, the contrast there, and its slope by each affine number."""
        points = self.points[:POINTS_THAT_ALIGN]
        at = tuple(np.rint(self._indices[:, :POINTS_THAT_ALIGN]).astype(int))
        arms = np.c_[points, np.ones(len(points))] / self._levers
        landmarks = {}
        for blur in ALIGNING_BLURS:
            contrast = self.head.contrast(blur)
            gradients = np.stack([along[at] for along in np.gradient(contrast)], axis=1)
            slopes = (gradients[:, :, None] * arms[:, None]).reshape(len(points), -1)
            landmarks[blur] = points, contrast[at], slopes
        return landmarks


def _change(found: np.ndarray, wanted: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The movement of `wanted` that best explains `found`, whatever their gains."""
    tiny = 1e-9
    difference = found * np.linalg.norm(wanted) / (np.linalg.norm(found) + tiny) - wanted
    terms = np.c_[slopes, wanted]
    normal = terms.T @ terms
    damping = DAMPING * np.diag(normal)[:-1].mean() + tiny
    return np.linalg.solve(normal + damping * np.eye(len(normal)), terms.T @ difference)[:-1]


def _blurred(voxels: np.ndarray, sigmas: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """And thinned by these strides. As products of matrices, many times faster than filtering."""
    for sigma, stride in zip(sigmas.tolist(), strides.tolist(), strict=True):
        voxels = np.tensordot(voxels, _weights(len(voxels), sigma, stride), axes=(0, 0))
    return voxels


@lru_cache
def _weights(length: int, sigma: float, stride: float) -> np.ndarray:
    distances = np.arange(length)[:, None] - np.arange(0, length - 0.5, stride)
    # Smaller weights would give subnormal products, which are slow.
    weights = np.exp(-np.minimum((distances / max(sigma, 0.1)) ** 2 / 2, 16))
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _at(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(values, indices, order=1, mode="nearest")
