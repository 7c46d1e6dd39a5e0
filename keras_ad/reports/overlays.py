"""Maps drawn on their slices, in a grid."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

PANEL_INCHES = 1.7
LEAST_INCHES = 5.5
LETTERS_IN_A_CAPTION = 28
LETTERS_PER_INCH = 15
GRADCAM_OPACITY = 0.45
PALED_BLACK = 0.35
# A few tiny blocks would otherwise leave all the others colourless.
SHAP_PERCENTILE = 99.5


@dataclass(frozen=True)
class Panel:
    caption: str
    pixels: np.ndarray
    gradcam: np.ndarray | None = None
    shap: np.ndarray | None = None


def on_pixels(cells: np.ndarray, size: int) -> np.ndarray:
    """Each pixel gets its cell's value, and those beyond the last whole cell get 0."""
    side = size // len(cells)
    return np.pad(np.kron(cells, np.ones((side, side))), (0, size - side * len(cells)))


def draw_panels(
    rows: Sequence[Sequence[Panel]],
    heading: str,
    *,
    sides_known: bool,
    unit: str = "SHAP, in logits a pixel",
) -> Figure:
    """Rows may differ in length. All SHAP panels share one scale, which is in that `unit`."""
    columns, panels = max(map(len, rows)), [panel for row in rows for panel in row]
    shap_sizes = np.abs([panel.shap for panel in panels if panel.shap is not None])
    scales = {}
    if any(panel.gradcam is not None for panel in panels):
        scales["Grad-CAM++"] = ScalarMappable(Normalize(0, 1), "turbo")
    if shap_sizes.size:
        limit = np.percentile(shap_sizes, SHAP_PERCENTILE) or shap_sizes.max() or 1
        scales["SHAP"] = ScalarMappable(Normalize(-limit, limit), "bwr")

    width = max(LEAST_INCHES, PANEL_INCHES * columns + 0.9 * len(scales))
    figure = Figure(figsize=(width, 0.7 + (PANEL_INCHES + 0.35) * len(rows)), layout="constrained")
    heading = textwrap.fill(heading, int(width * LETTERS_PER_INCH))
    figure.suptitle(heading, fontsize=8, parse_math=False)
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, row_axes in zip(rows, grid, strict=True):
        for panel, axes in zip(row, row_axes, strict=False):
            _draw(axes, panel, scales)
        if sides_known:
            row_axes[0].text(0.03, 0.03, "L", color="white", transform=row_axes[0].transAxes)
    for name, scale in reversed(scales.items()):  # Each goes inside the one before.
        bar = figure.colorbar(
            scale, ax=grid, shrink=min(0.8, 1.5 / len(rows)), pad=0.02, panchor=False
        )
        bar.set_label(unit if name == "SHAP" else name, fontsize=8)
        bar.ax.tick_params(labelsize=7)
        bar.ax.yaxis.get_offset_text().set_fontsize(7)
    return figure


def _draw(axes: Axes, panel: Panel, scales: dict[str, ScalarMappable]) -> None:
    colours = np.repeat(panel.pixels[..., None], 3, axis=-1)
    if panel.gradcam is not None:
        heat = _coloured(panel.gradcam, scales["Grad-CAM++"])
        colours = (1 - GRADCAM_OPACITY) * colours + GRADCAM_OPACITY * heat
    if panel.shap is not None:
        # The scan is paled, so that red and blue show on the dark parts too.
        colours = (PALED_BLACK + (1 - PALED_BLACK) * colours) * _coloured(
            panel.shap, scales["SHAP"]
        )
    axes.imshow(colours.clip(0, 1), interpolation="nearest")
    lines = (textwrap.fill(line, LETTERS_IN_A_CAPTION) for line in panel.caption.split("\n"))
    axes.set_title("\n".join(lines), fontsize=7.5, pad=3, parse_math=False)


def _coloured(values: np.ndarray, scale: ScalarMappable) -> np.ndarray:
    return np.asarray(scale.to_rgba(values))[..., :3]
