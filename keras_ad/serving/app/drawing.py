"""A scan's slices, and the heat that goes over each, as pictures."""

from pathlib import Path

import nibabel as nib
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import TwoSlopeNorm, to_hex
from PIL import Image

from keras_ad.data.layout import Layout
from keras_ad.data.slicing import aligned_slices
from keras_ad.imaging.boxes import crop_affine, resample
from keras_ad.imaging.scans import load_scan, unit_intensities
from keras_ad.reports.regions import LEAST_COLOUR_REACH
from keras_ad.serving.app.folder import CaseFolder
from keras_ad.serving.app.heat import Attention
from keras_ad.serving.app.preparing import working_in
from keras_ad.serving.app.records import HeatMap
from keras_ad.serving.cases import Cases
from keras_ad.settings.slices import Slices

# 3 mm apart in MNI space, which is less than a tubelet's height.
MOST_SLICES = 60
SIDE_PIXELS = 218
COLOURS_IN_A_LEGEND = 17


def draw_gradcam(
    cases: Cases, heat: np.ndarray, fold: int, label: str, shares: np.ndarray, folder: CaseFolder
) -> HeatMap:
    """`shares` is each slice's probability of `label` in that fold."""
    layout, folds = _layout(cases), cases.description.folds
    _save(cases.examples(fold).inputs()["mri"][..., 0], heat, "turbo", folder)
    which = f", which of the {len(folds)} is nearest to their mean" * (len(folds) > 1)
    return HeatMap(
        title=f"Grad-CAM++ for {label}",
        caption=(
            f"What speaks for {label} in each slice, as the network saw it, by the model of fold "
            f"{fold}{which}. The percentage is that model's, for the slice. Each slice is "
            "scaled to its own peak, so even one that says little has a red spot."
        ),
        slices=[
            f"{place}, {label} {share:.0%}"
            for place, share in zip(_places(layout, cases), shares, strict=True)
        ],
        strongest=int(shares.argmax()),
        left_is_left=layout.source != "files",
        colours=_legend("turbo"),
        ticks=["0", "0.5", "peak"],
    )


def draw_attention(cases: Cases, attention: Attention, folder: CaseFolder) -> HeatMap:
    layout, folds = _layout(cases), cases.description.folds
    count = min(MOST_SLICES, layout.grid.shape[layout.grid.axes[0]])
    view = aligned_slices(Slices(size=SIDE_PIXELS, count=count), layout.grid)
    with working_in(folder):
        scan = load_scan(Path(cases.rows["image"].iloc[0]))
    heat = attention_in_view(attention, layout, view)
    reach = max(float(np.nanmax(np.abs(heat - 1))), LEAST_COLOUR_REACH)
    scale = TwoSlopeNorm(1, max(0, 1 - reach), 1 + reach)
    _save(unit_intensities(np.nan_to_num(_in_view(scan, view))), scale(heat), "coolwarm", folder)
    whose = f"all {len(folds)} folds" if len(folds) > 1 else f"in fold {folds[0]}"
    return HeatMap(
        title="Attention",
        caption=(
            "The CLS token's attention on each tubelet in the last block, as a multiple of the "
            f"mean, averaged over heads and {whose}. The network sees only the coloured boxes. "
            "This shows where it looks, not what speaks for a class."
        ),
        slices=_places(view, cases),
        strongest=int(np.nansum((heat - 1).clip(0), axis=(1, 2)).argmax()),
        left_is_left=True,
        colours=_legend("coolwarm"),
        ticks=[f"{value:.3g}" for value in (scale.vmin, 1, scale.vmax)],
    )


def attention_in_view(attention: Attention, layout: Layout, view: Layout) -> np.ndarray:
    """NaN outside the tubelets. Where boxes overlap, the higher value shows."""
    tubelet = np.array(attention.tubelet, float)
    tubelet_to_crop = nib.affines.from_matvec(np.diag(tubelet), (tubelet - 1) / 2)
    heat = np.full((len(view.names), *view.shape[1:]), np.nan, np.float32)
    for place, values in attention.by_region.items():
        crop = crop_affine(layout.grid, layout.boxes[layout.names[place]], layout.shape)
        heat = np.fmax(heat, _in_view(nib.Nifti1Image(values, crop @ tubelet_to_crop), view))
    return heat


def _in_view(image: nib.Nifti1Image, view: Layout) -> np.ndarray:
    """As pictures, whose rows run from front to back."""
    return np.array([resample(image, affine, view.shape)[0, ::-1] for affine in _affines(view)])


def _affines(view: Layout) -> list[np.ndarray]:
    return [crop_affine(view.grid, view.boxes[name], view.shape) for name in view.names]


def _layout(cases: Cases) -> Layout:
    assert cases.description.images
    return Layout.model_validate(cases.description.images.layout)


def _places(view: Layout, cases: Cases) -> list[str]:
    assert cases.description.images
    is_mni = cases.description.images.space == "mni"
    return [
        f"Slice {number} of {len(view.names)}" + f", z = {affine[2, 3]:z.0f} mm" * is_mni
        for number, affine in enumerate(_affines(view), start=1)
    ]


def _save(slices: np.ndarray, heat: np.ndarray, colours: str, folder: CaseFolder) -> None:
    """Both in [0, 1]. Heat that is NaN is transparent."""
    for number, (pixels, values) in enumerate(zip(slices, heat, strict=True)):
        gray = np.rint(255 * pixels.clip(0, 1)).astype(np.uint8)
        Image.fromarray(gray).save(folder.pictures / f"scan-{number}.png")
        painted = colormaps[colours](values, bytes=True)
        Image.fromarray(painted).save(folder.pictures / f"heat-{number}.png")


def _legend(colours: str) -> list[str]:
    return [to_hex(rgba) for rgba in colormaps[colours](np.linspace(0, 1, COLOURS_IN_A_LEGEND))]
