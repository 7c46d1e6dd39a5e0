"""Pictures of where each crop lies, and of the attention or the evidence within it."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import nibabel as nib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from keras_ad.data.layout import Layout
from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.regions import region_mask
from keras_ad.imaging.scans import load_scan, unit_intensities
from keras_ad.imaging.template import template
from keras_ad.reports.cells import spelled
from keras_ad.settings.regions import Box

BOX_COLOUR = "#56B4E9"
REGION_COLOUR = "#E69F0099"
COLUMN_INCHES = 5
ROW_INCHES = 1.95
MARGIN_MM = 3
# So that nearly even attention is not painted as if it had hot spots.
LEAST_COLOUR_REACH = 0.25

# Axial, coronal and sagittal: the RAS axis that the view looks along, and what lies at its sides.
VIEWS = {2: "LR", 1: "LR", 0: "PA"}


def draw_regions(layout: Layout, example: Path | None) -> Figure:
    """Three views of each box: with its region on the template, or else on the `example` scan."""
    brain = _background(layout, example)
    figure, panels = _panels(layout)
    for name, panel in panels.items():
        outlined = layout.source == "atlas" and name in layout.coverage
        region = _upright(region_mask(name), layout.grid) if outlined else None
        _draw_panel(panel, brain, region, layout.boxes[name], layout.grid)
        _name(panel, _title(name, layout))
    return figure


def attention_scale(values: np.ndarray) -> TwoSlopeNorm:
    reach = max(float(np.nanmax(np.abs(values - 1))), LEAST_COLOUR_REACH)
    return TwoSlopeNorm(1, max(0, 1 - reach), 1 + reach)


def evidence_scale(values: np.ndarray) -> TwoSlopeNorm:
    reach = float(np.nanmax(np.abs(values))) or 1
    return TwoSlopeNorm(0, -reach, reach)


def draw_maps(
    layout: Layout,
    example: Path,
    maps: Mapping[str, np.ndarray],
    tubelet: Sequence[int],
    scale_for: Callable[[np.ndarray], TwoSlopeNorm] = attention_scale,
    unit: str = "Attention, as a multiple of the mean over all tubelets",
) -> Figure:
    """Each region's map of tubelets, which runs as its crop does, over three views of its box."""
    brain = _background(layout, example)
    figure, panels = _panels(layout, extra_inches=0.8)
    projections = {name: [maps[name].T.mean(axis).T for axis in VIEWS] for name in panels}
    values = np.concatenate([view.ravel() for views in projections.values() for view in views])
    colours = ScalarMappable(scale_for(values), "coolwarm")
    for name, panel in panels.items():
        views = _draw_panel(panel, brain, None, layout.boxes[name], layout.grid)
        _, (low, high) = _millimetres(layout.boxes[name], layout.grid)
        # Voxels beyond the last whole tubelet are in no token.
        covered = (np.multiply(maps[name].shape, tubelet) / layout.shape)[::-1]
        ends = np.stack([low, low + (high - low) * covered], axis=1)
        for axes, axis, heat in zip(views, VIEWS, projections[name], strict=True):
            (left, right), (bottom, top) = ends[list(_others(axis))]
            painted = colours.to_rgba(heat, alpha=0.6)
            axes.imshow(painted, origin="lower", extent=(left, right, bottom, top))
        _name(panel, spelled(name))
    legend = figure.subfigs[-1].add_axes((0.25, 0.7, 0.5, 0.2))
    figure.colorbar(colours, legend, orientation="horizontal")
    legend.set_xlabel(unit, fontsize=9)
    return figure


def _background(layout: Layout, example: Path | None) -> np.ndarray:
    if layout.source == "atlas":
        voxels = np.asarray(template().dataobj)
    else:
        voxels = np.asarray(load_scan(example).dataobj) if example else np.zeros(layout.grid.shape)
    return _upright(unit_intensities(voxels), layout.grid)


def _panels(layout: Layout, extra_inches: float = 0) -> tuple[Figure, dict[str, SubFigure]]:
    """A panel for each region and, with `extra_inches`, a last one below them all."""
    columns = min(len(layout.names), 2)
    heights = [ROW_INCHES] * math.ceil(len(layout.names) / columns)
    heights += [extra_inches] * bool(extra_inches)
    figure = Figure(figsize=(COLUMN_INCHES * columns, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights, wspace=0.02)
    panels = {name: figure.add_subfigure(grid[place]) for place, name in enumerate(layout.names)}
    if extra_inches:
        figure.add_subfigure(grid[-1, :])
    return figure, panels


def _name(panel: SubFigure, title: str) -> None:
    panel.suptitle(title, fontsize=10, x=0.01, ha="left", parse_math=False)


def _title(name: str, layout: Layout) -> str:
    title = spelled(name)
    if name in layout.coverage:
        return f"{title}: the crop holds {layout.coverage[name]:.1%}"
    return title


def _draw_panel(
    panel: SubFigure, brain: np.ndarray, region: np.ndarray | None, box: Box, grid: Grid
) -> list[Axes]:
    field, corners = _millimetres(box, grid)
    if region is None:
        through = (corners.mean(axis=0) / field * brain.shape).astype(int)
    else:
        through = [np.count_nonzero(region, axis=_others(axis)).argmax() for axis in range(3)]
    frame = field + 2 * MARGIN_MM
    widths = [frame[_others(axis)[0]] for axis in VIEWS]
    views = list(panel.subplots(1, 3, squeeze=False, width_ratios=widths).flat)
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
    return views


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
