"""A scan's slices, and the heat that goes over each, as pictures."""

from collections.abc import Callable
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
from keras_ad.reports.overlays import on_pixels
from keras_ad.reports.regions import attention_scale, evidence_scale
from keras_ad.serving.app.folder import CaseFolder
from keras_ad.serving.app.heat import Evidence, Tubelets
from keras_ad.serving.app.preparing import working_in
from keras_ad.serving.app.records import HeatMap
from keras_ad.serving.cases import Cases
from keras_ad.serving.model import layout_of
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


def draw_attention(cases: Cases, attention: Tubelets, folder: CaseFolder) -> HeatMap:
    folds = cases.description.folds
    whose = f"all {len(folds)} folds" if len(folds) > 1 else f"in fold {folds[0]}"
    caption = (
        "The CLS token's attention on each tubelet in the last block, as a multiple of the "
        f"mean, averaged over heads and {whose}. The network sees only the coloured boxes. "
        "This shows where it looks, not what speaks for a class."
    )
    view, slices = _whole_scan(cases, folder)
    heat = np.fmax.reduce(tubelets_in_view(attention, _layout(cases), view))
    return _two_sided("Attention", caption, slices, heat, attention_scale, view, cases, folder)


def draw_evidence(cases: Cases, evidence: Evidence, folder: CaseFolder) -> HeatMap:
    (first, *_, last), view = cases.description.classes, _layout(cases)
    maps = np.array(list(evidence.cells.by_region.values()))
    if view.of_slices:
        slices = cases.every_region.inputs()["mri"][..., 0]
        heat = np.array([on_pixels(cells[0], slices.shape[1]) for cells in maps])
        total = maps.sum() / len(maps)
    else:
        view, slices = _whole_scan(cases, folder)
        boxes = tubelets_in_view(evidence.cells, _layout(cases), view)
        heat, total = np.where(np.isnan(boxes).all(0), np.nan, np.nansum(boxes, 0)), maps.sum()
    caption = (
        f"What the tissue in each cell adds to the log-odds of {last} (red) against {first} "
        f"(blue), beside the training people's mean. Together that is {total:+.2f}."
    )
    if evidence.encoder:
        caption += f" The encoder adds {evidence.encoder:+.2f}, which has no place."
    title = f"Evidence for {last}"
    return _two_sided(title, caption, slices, heat, evidence_scale, view, cases, folder)


def _whole_scan(cases: Cases, folder: CaseFolder) -> tuple[Layout, np.ndarray]:
    grid = _layout(cases).grid
    count = min(MOST_SLICES, grid.shape[grid.axes[0]])
    view = aligned_slices(Slices(size=SIDE_PIXELS, count=count), grid)
    with working_in(folder):
        scan = load_scan(Path(cases.rows["image"].iloc[0]))
    return view, unit_intensities(np.nan_to_num(_in_view(scan, view)))


def _two_sided(
    title: str,
    caption: str,
    slices: np.ndarray,
    heat: np.ndarray,
    scale_for: Callable[[np.ndarray], TwoSlopeNorm],
    view: Layout,
    cases: Cases,
    folder: CaseFolder,
) -> HeatMap:
    scale = scale_for(heat)
    _save(slices, scale(heat), "coolwarm", folder)
    return HeatMap(
        title=title,
        caption=caption,
        slices=_places(view, cases),
        strongest=int(np.nansum((heat - scale.vcenter).clip(0), axis=(1, 2)).argmax()),
        left_is_left=view.source != "files",
        colours=_legend("coolwarm"),
        ticks=[f"{value:.3g}" for value in (scale.vmin, scale.vcenter, scale.vmax)],
    )


def tubelets_in_view(values: Tubelets, layout: Layout, view: Layout) -> np.ndarray:
    """The view's slices for each region, NaN outside its tubelets."""
    tubelet = np.array(values.tubelet, float)
    tubelet_to_crop = nib.affines.from_matvec(np.diag(tubelet), (tubelet - 1) / 2)
    boxes = []
    for place, cells in values.by_region.items():
        crop = crop_affine(layout.grid, layout.boxes[layout.names[place]], layout.shape)
        boxes.append(_in_view(nib.Nifti1Image(cells, crop @ tubelet_to_crop), view))
    return np.array(boxes)


def _in_view(image: nib.Nifti1Image, view: Layout) -> np.ndarray:
    """As pictures, whose rows run from front to back."""
    return np.array([resample(image, affine, view.shape)[0, ::-1] for affine in _affines(view)])


def _affines(view: Layout) -> list[np.ndarray]:
    return [crop_affine(view.grid, view.boxes[name], view.shape) for name in view.names]


def _layout(cases: Cases) -> Layout:
    layout = layout_of(cases.description)
    assert layout
    return layout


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
