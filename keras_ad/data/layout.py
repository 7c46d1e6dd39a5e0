"""Where a run's regions lie: the same boxes for every scan, found before any scan is cut."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, computed_field

from keras_ad.errors import InputError
from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.regions import coverage, region_box, region_mask
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.template import template
from keras_ad.settings.regions import (
    EQUAL_BOXES,
    PAPER_REGIONS,
    REGION_PAIRS,
    WHOLE_BRAIN,
    Box,
    Regions,
)

Source = Literal["atlas", "boxes", "labels", "equal", "files"]

# A whole segmentation has a hundred labels, and attention costs the square of their number.
MOST_UNNAMED_LABELS = 12

NOTES = {
    "atlas": "The regions were placed by Algorithm 1, from a vote of atlases in MNI space.",
    "boxes": "The regions are the boxes given in regions.boxes, not the paper's atlas regions.",
    "labels": "The regions were placed by Algorithm 1 from regions.label_image, not from atlases.",
    "equal": (
        "The images are not in MNI space and no regions were given, so each volume was cut into "
        "six equal boxes. These are not the paper's regions."
    ),
}
SLICE_NOTES = {
    "atlas": "Each volume gave {count} axial slices, at the same heights in MNI space.",
    "equal": "Each volume gave {count} axial slices, evenly spaced from bottom to top.",
    "files": "Each 2D file is one slice.",
}


class Layout(BaseModel):
    """All that is needed to cut a new scan as the run's own were cut."""

    model_config = ConfigDict(frozen=True)

    source: Source
    names: tuple[str, ...]
    """In the order of the crops."""
    boxes: dict[str, Box]
    """In voxels of `grid`."""
    grid: Grid
    shape: tuple[int, int, int]
    coverage: dict[str, float] = {}
    """The share of each region that its box holds, where the region itself is known."""
    of_slices: bool = False
    """Whether each box is an axial slice, and an example of its own."""

    def only(self, names: Sequence[str]) -> Self:
        return self.model_copy(
            update={
                "names": tuple(names),
                "boxes": {name: self.boxes[name] for name in names},
                "coverage": {name: self.coverage[name] for name in names if name in self.coverage},
            }
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def note(self) -> str:
        """How the regions were found, for a report."""
        if self.of_slices:
            return SLICE_NOTES[self.source].format(count=len(self.names))
        if self.names == (WHOLE_BRAIN,) and self.source != "boxes":
            return "The whole volume was resized, without regions."
        return NOTES[self.source]


def atlas_layout(settings: Regions) -> Layout:
    """For images in MNI space."""
    check_atlas_settings(settings)
    if settings.is_whole_brain:
        return _whole_layout("atlas", Grid.of(template()), settings)
    names = _chosen(settings, REGION_PAIRS, "the atlases")
    return _layout_of_masks("atlas", names, region_mask, Grid.of(template()), settings)


def check_atlas_settings(settings: Regions) -> None:
    if settings.boxes or settings.label_image:
        raise InputError(
            "regions.boxes and regions.label_image are for aligned volumes, and these are in MNI "
            "space. Remove the setting, or set the manifest's space column to aligned."
        )
    _chosen(settings, (*REGION_PAIRS, WHOLE_BRAIN), "the atlases")


def aligned_layout(settings: Regions, grid: Grid) -> Layout:
    """For volumes that share `grid`, to which the atlases do not apply."""
    if settings.is_whole_brain:
        return _whole_layout("equal", grid, settings)
    if settings.label_image:
        return _label_layout(settings.label_image, grid, settings)
    if settings.crop == "fixed":
        raise InputError(
            'regions.crop = "fixed" needs regions to centre on: images in MNI space, or '
            "regions.label_image. Remove the setting."
        )
    if settings.boxes:
        _require_inside(settings.boxes, grid)
        return _layout_of_boxes("boxes", settings.boxes, "regions.boxes", grid, settings)
    return _layout_of_boxes("equal", _equal_boxes(grid), "volumes not in MNI space", grid, settings)


def _whole_layout(source: Source, grid: Grid, settings: Regions) -> Layout:
    first, second, third = ((0, size) for size in grid.shape)
    boxes = {WHOLE_BRAIN: (first, second, third)}
    return Layout(source=source, names=settings.names, boxes=boxes, grid=grid, shape=settings.shape)


def _label_layout(path: Path, grid: Grid, settings: Regions) -> Layout:
    image = load_scan(path)
    if not Grid.of(image).matches(grid):
        raise InputError(
            f"{path} has {Grid.of(image)}, but the scans have {grid}. "
            "Resample the label image to their grid."
        )
    labels = np.asarray(image.dataobj)
    # Scaled integers come back a little off.
    if not np.allclose(labels, np.rint(labels), rtol=0, atol=0.01):
        raise InputError(f"{path} holds fractions. Give a whole number for each region, 0 outside.")
    labels = np.rint(labels).astype(np.int32)
    values = {f"label_{value}": value for value in np.unique(labels) if value}
    names = _chosen(settings, list(values), str(path))
    if len(names) > MOST_UNNAMED_LABELS and names != settings.names:
        raise InputError(
            f"{path} has {len(names)} labels. Choose some in regions.names, such as {names[0]}."
        )
    return _layout_of_masks("labels", names, lambda name: labels == values[name], grid, settings)


def _layout_of_masks(
    source: Source,
    names: tuple[str, ...],
    mask_of: Callable[[str], np.ndarray],
    grid: Grid,
    settings: Regions,
) -> Layout:
    boxes, shares = {}, {}
    for name in names:
        mask = mask_of(name)
        boxes[name] = region_box(name, mask, grid, settings)
        shares[name] = coverage(mask, boxes[name])
    return Layout(
        source=source, names=names, boxes=boxes, grid=grid, shape=settings.shape, coverage=shares
    )


def _layout_of_boxes(
    source: Source, boxes: dict[str, Box], origin: str, grid: Grid, settings: Regions
) -> Layout:
    # Sorted, because a run's saved settings need not keep the order of a table.
    names = _chosen(settings, sorted(boxes), origin)
    chosen = {name: boxes[name] for name in names}
    return Layout(source=source, names=names, boxes=chosen, grid=grid, shape=settings.shape)


def _chosen(settings: Regions, available: Sequence[str], origin: str) -> tuple[str, ...]:
    unknown = [name for name in settings.names if name not in available]
    if not unknown:
        return settings.names
    if settings.names in (PAPER_REGIONS, REGION_PAIRS):
        return tuple(available)
    raise InputError(
        f"regions.names asks for {', '.join(unknown)}, but the regions of {origin} are "
        f"{', '.join(available)}. Choose from those."
    )


def _equal_boxes(grid: Grid) -> dict[str, Box]:
    """Thirds from back to front, halves from side to side, each with every axial slice."""
    parts = np.empty(3, int)
    parts[grid.axes] = 1, 3, 2
    if (parts > grid.shape).any():
        raise InputError(f"The scans have {grid}, too few for six boxes. Give 3D volumes.")
    first, second, third = (
        pairwise([round(size * cut / count) for cut in range(count + 1)])
        for size, count in zip(grid.shape, parts.tolist(), strict=True)
    )
    return dict(zip(EQUAL_BOXES, product(first, second, third), strict=True))


def _require_inside(boxes: dict[str, Box], grid: Grid) -> None:
    problems = [
        f"regions.boxes.{name} ends at {stop} on axis {axis + 1}, where the scans have {size} "
        "voxels. Give ranges inside the volume."
        for name, box in boxes.items()
        for axis, ((_, stop), size) in enumerate(zip(box, grid.shape, strict=True))
        if stop > size
    ]
    if problems:
        raise InputError(*problems)
