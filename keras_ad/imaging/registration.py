"""Affine and non-linear registration of a brain to the template, by greedy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from picsl_greedy import Greedy3D

from keras_ad.imaging.grids import affine_transform, template_brain, with_voxel_size
from keras_ad.imaging.pose import find_pose
from keras_ad.quiet import silenced

AFFINE_VOXEL_MM = 3
AFFINE = "-a -dof 12 -n 60x30"
# More iterations or a looser field raise the correlation, but not the labels' Dice.
NON_LINEAR = "-n 40x30x10 -s 1.732vox 0.707vox -wp 0"
# A seed and one thread give the same answer every time.
ALWAYS = "-m NCC 2x2x2 -seed 1 -threads 1 -V 0"
# greedy takes physical points for LPS, and turns its matrices to RAS. Ours are RAS already.
FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True)
class Registration:
    """The point `x` of MNI space lies at `affine @ (x + warp(x))` in the scan."""

    affine: np.ndarray
    warp: sitk.Image

    def to_scan(self) -> sitk.Transform:
        # The transform takes the image over, so it gets a copy.
        warp = sitk.DisplacementFieldTransform(sitk.Image(self.warp))
        return sitk.CompositeTransform([affine_transform(self.affine), warp])

    def to_template(self) -> sitk.Transform:
        inverse = sitk.InvertDisplacementField(
            self.warp,
            maximumNumberOfIterations=20,
            meanErrorToleranceThreshold=0.01,
            enforceBoundaryCondition=False,
        )
        return sitk.CompositeTransform(
            [sitk.DisplacementFieldTransform(inverse), affine_transform(np.linalg.inv(self.affine))]
        )


def register(brain: sitk.Image, warp_voxel_mm: float) -> Registration:
    pose = find_pose(brain)
    affine = pose @ FLIP @ _greedy(AFFINE, brain, pose, AFFINE_VOXEL_MM) @ FLIP
    warp = _greedy(NON_LINEAR, brain, affine, warp_voxel_mm)
    return Registration(affine, sitk.Cast(warp, sitk.sitkVectorFloat64))


def _greedy(options: str, brain: sitk.Image, start: np.ndarray, voxel_mm: float) -> Any:
    """What remains to be done after the affine `start`."""
    fixed = template_brain(voxel_mm)
    moving = sitk.Resample(with_voxel_size(brain, voxel_mm), fixed, affine_transform(start))
    greedy = Greedy3D()
    with silenced():
        command = f"-i fixed moving -o found {options} {ALWAYS}"
        greedy.execute(command, fixed=fixed, moving=moving, found=None)
    return greedy["found"]
