"""A small picture of one scan, to judge it by eye: sagittal, coronal and axial panels in a row."""

from collections.abc import Mapping, Sequence

import nibabel as nib
import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from keras_ad.imaging.labels import STRUCTURES
from keras_ad.imaging.scans import unit_intensities
from keras_ad.imaging.template import template

Colour = tuple[int, int, int]

PANEL_PIXELS = 200
THROUGH_HIPPOCAMPUS_MM = (-26, -16, -16)
TEMPLATE_COLOUR = (255, 80, 60)
REGION_COLOURS = {
    "hippocampus": (255, 220, 0),
    "amygdala": (0, 220, 220),
    "ventricle": (90, 130, 255),
    "entorhinal": (255, 90, 255),
}


def plain_preview(scan: nib.Nifti1Image) -> Image.Image:
    """The middle slices, as the header orients them."""
    return _panels(scan, np.array(scan.shape) // 2, np.asarray(scan.dataobj), {})


def slice_preview(pixels: np.ndarray) -> Image.Image:
    return _panel(pixels, {}, np.array(pixels.shape[::-1]))


def template_preview(image: nib.Nifti1Image) -> Image.Image:
    """An image on the template's grid, under the template's outline."""
    cut = nib.affines.apply_affine(np.linalg.inv(image.affine), THROUGH_HIPPOCAMPUS_MM)
    return _panels(image, cut, np.asarray(template().dataobj) > 0, {TEMPLATE_COLOUR: [True]})


def labels_preview(scan: nib.Nifti1Image, labels: nib.Nifti1Image) -> Image.Image:
    """The scan as it came, through its left hippocampus, with the measured regions outlined."""
    numbers = np.asarray(labels.dataobj)
    # Transposed, the voxels come in their order in memory.
    hippocampus = np.argwhere((numbers == STRUCTURES["hippocampus_left"][0]).T)[:, ::-1]
    if not hippocampus.size:
        return plain_preview(scan)
    outlines = {
        colour: STRUCTURES[f"{region}_left"] + STRUCTURES[f"{region}_right"]
        for region, colour in REGION_COLOURS.items()
    }
    return _panels(scan, np.median(hippocampus, axis=0), numbers, outlines)


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.hstack([np.asarray(picture) for picture in pictures]))


def _panels(
    image: nib.Nifti1Image,
    cut: np.ndarray,
    labels: np.ndarray,
    outlines: Mapping[Colour, Sequence[int]],
) -> Image.Image:
    """The three slices through the voxel `cut`, with the person's left on the left.

    Each colour outlines its values of `labels`.
    """
    orientation = nib.io_orientation(image.affine)
    stored_axes = orientation[:, 0].argsort()
    extent_mm = (image.shape * nib.affines.voxel_sizes(image.affine))[stored_axes]

    def section(voxels: np.ndarray, axis: int) -> np.ndarray:
        index = int(cut[stored_axes[axis]])
        slab = voxels[(slice(None),) * stored_axes[axis] + (slice(index, index + 1),)]
        return np.rot90(nib.apply_orientation(slab, orientation).squeeze(axis))

    return side_by_side(
        [
            _panel(
                section(np.asarray(image.dataobj), axis),
                {
                    colour: np.isin(section(labels, axis), these)
                    for colour, these in outlines.items()
                },
                np.delete(extent_mm, axis),
            )
            for axis in range(3)
        ]
    )


def _panel(
    pixels: np.ndarray, outlines: Mapping[Colour, np.ndarray], extent_mm: np.ndarray
) -> Image.Image:
    width, height = np.ceil(extent_mm / extent_mm.max() * PANEL_PIXELS).astype(int).tolist()
    gray = Image.fromarray((255 * unit_intensities(pixels)).astype(np.uint8))
    picture = np.array(gray.resize((width, height)).convert("RGB"))
    for colour, mask in outlines.items():
        inside = np.asarray(Image.fromarray(mask).resize((width, height)))
        picture[ndimage.binary_dilation(inside) & ~inside] = colour
    return ImageOps.pad(Image.fromarray(picture), (PANEL_PIXELS, PANEL_PIXELS))
