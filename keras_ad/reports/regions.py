"""A picture of where each crop lies."""

import math
from pathlib import Path

import nibabel as nib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from keras_ad.data.layout import Layout
from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.regions import region_mask
from keras_ad.imaging.scans import load_scan, unit_intensities
from keras_ad.imaging.template import template
from keras_ad.settings.regions import Box

BOX_COLOUR = "#56B4E9"
REGION_COLOUR = "#E69F0099"
COLUMN_INCHES = 5
ROW_INCHES = 1.95
MARGIN_MM = 3

# Axial, coronal and sagittal: the RAS axis that the view looks along, and what lies at its sides.
VIEWS = {2: "LR", 1: "LR", 0: "PA"}


def draw_regions(layout: Layout, example: Path | None) -> Figure:
    """Three views of each box: with its region on the template, or else on the `example` scan."""
    on_template = layout.source == "atlas"
    if on_template:
        voxels = np.asarray(template().dataobj)
    else:
        voxels = np.asarray(load_scan(example).dataobj) if example else np.zeros(layout.grid.shape)
    brain = _upright(unit_intensities(voxels), layout.grid)
    columns = min(len(layout.names), 2)
    rows = math.ceil(len(layout.names) / columns)
    figure = Figure(figsize=(COLUMN_INCHES * columns, ROW_INCHES * rows), layout="constrained")
    panels = figure.subfigures(rows, columns, squeeze=False, wspace=0.02)
    for panel, name in zip(panels.flat, layout.names, strict=False):
        region = _upright(region_mask(name), layout.grid) if on_template else None
        _draw_panel(panel, brain, region, layout.boxes[name], layout.grid)
        panel.suptitle(_title(name, layout), fontsize=10, x=0.01, ha="left", parse_math=False)
    return figure


def _title(name: str, layout: Layout) -> str:
    title = name.replace("_", " ").capitalize()
    if name in layout.coverage:
        return f"{title}: the crop holds {layout.coverage[name]:.1%}"
    return title


def _draw_panel(
    panel: SubFigure, brain: np.ndarray, region: np.ndarray | None, box: Box, grid: Grid
) -> None:
    field, corners = _millimetres(box, grid)
    if region is None:
        through = (corners.mean(axis=0) / field * brain.shape).astype(int)
    else:
        through = [np.count_nonzero(region, axis=_others(axis)).argmax() for axis in range(3)]
    frame = field + 2 * MARGIN_MM
    widths = [frame[_others(axis)[0]] for axis in VIEWS]
    views = panel.subplots(1, 3, squeeze=False, width_ratios=widths).flat
    for axes, (axis, sides) in zip(views, VIEWS.items(), strict=True):
        across, up = _others(axis)
        extent = (0, field[across], 0, field[up])
        section = brain.take(through[axis], axis, mode="clip").T
        axes.imshow(section, cmap="gray", vmin=0, vmax=1, origin="lower", extent=extent)
        if region is not None:
            inside = region.take(through[axis], axis).T
            axes.contourf(inside, [0.5, 1], colors=[REGION_COLOUR], origin="lower", extent=extent)
        low, size = corners[0], corners[1] - corners[0]
        axes.add_patch(
            Rectangle((low[across], low[up]), size[across], size[up], fill=False, color=BOX_COLOUR)
        )
        _frame(axes, field[across], field[up], frame[1:].max(), sides)


def _frame(axes: Axes, width: float, height: float, frame_height: float, sides: str) -> None:
    """Pad with black to one height, so that the three views have one scale."""
    padding = (frame_height - height) / 2
    axes.set(xlim=(-MARGIN_MM, width + MARGIN_MM), ylim=(-padding, height + padding))
    axes.set(xticks=[], yticks=[], facecolor="black")
    for x, side in zip((0.08, 0.92), sides, strict=True):
        axes.text(x, 0.9, side, color="white", fontsize=7, ha="center", transform=axes.transAxes)


def _others(axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(3) if other != axis)


def _upright(voxels: np.ndarray, grid: Grid) -> np.ndarray:
    return nib.apply_orientation(voxels, nib.io_orientation(np.array(grid.affine)))


def _millimetres(box: Box, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The size of the upright volume, and the box's lowest and highest corner in it."""
    affine = np.array(grid.affine)
    voxel_mm = nib.affines.voxel_sizes(affine)
    field, corners = voxel_mm * grid.shape, voxel_mm * np.transpose(box)
    corners = np.where(nib.io_orientation(affine)[:, 1] > 0, corners, field - corners[::-1])
    ras = grid.axes[::-1]
    return field[ras], corners[:, ras]
