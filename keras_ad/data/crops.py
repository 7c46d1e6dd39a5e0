"""Every scan's regions, cut once into one array on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from keras_ad.data.images import each_image, voxel_hash
from keras_ad.data.layout import Layout, aligned_layout, atlas_layout
from keras_ad.data.likeness import alike_scans
from keras_ad.data.slicing import aligned_slices, file_slices, mni_slices, squared
from keras_ad.errors import InputError
from keras_ad.files import atomic, fingerprint, read_json, write_json
from keras_ad.imaging.boxes import Grid, crop_affine, resample
from keras_ad.imaging.scans import load_scan, scan_hash, unit_intensities
from keras_ad.imaging.slices import is_slice, load_slice
from keras_ad.jobs import Failure, default_jobs
from keras_ad.progress import Progress
from keras_ad.settings.regions import REGION_PAIRS, Regions
from keras_ad.settings.slices import Slices

Cut = Regions | Slices | Layout

# Raise this when the same images and settings would give other crops.
CACHE_VERSION = 1
GIB_PER_JOB = 0.3
SCANS_THAT_CHOOSE_THE_GRID = 9
# Scaled integers come back a little outside [0, 1].
INTENSITY_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Crops:
    path: Path
    """A .npy file of shape (rows, stored regions, *layout.shape): float16 in [0, 1]."""
    layout: Layout
    failures: dict[int, str]
    """Why the row at this position has no crops. It holds zeros."""
    hashes: list[str | None]
    """Of each row's voxels, however its file stores them. None for a failure."""
    stored: tuple[str, ...]
    """The regions in the file, which may be more than the layout's."""


class CropStore:
    """A folder of crops. With `every_pair`, runs on any of the atlas regions share one file."""

    def __init__(self, folder: Path, jobs: int | None, *, every_pair: bool = False) -> None:
        self.folder, self.jobs, self._every_pair = folder, jobs, every_pair
        self._known: dict[str, Crops] = {}
        self._alike: dict[str, pd.DataFrame] = {}

    def crops(self, rows: pd.DataFrame, settings: Regions | Slices) -> Crops:
        may_share = self._every_pair and common_space(rows) == "mni"
        if may_share and isinstance(settings, Regions) and set(settings.names) < set(REGION_PAIRS):
            crops = self.crops(rows, settings.model_copy(update={"names": REGION_PAIRS}))
            return replace(crops, layout=crops.layout.only(settings.names))
        key = fingerprint(_images(rows), settings.model_dump(exclude={"by_fold"}))
        if key not in self._known:
            self._known[key] = cut_crops(rows, settings, self.folder, self.jobs)
        return self._known[key]

    def alike(self, rows: pd.DataFrame) -> pd.DataFrame:
        key = fingerprint(rows[["subject", "scan", "image"]].to_dict("list"))
        if key not in self._alike:
            self._alike[key] = alike_scans(rows, self.folder, self.jobs)
        return self._alike[key]


def cut_crops(rows: pd.DataFrame, settings: Cut, cache: Path, jobs: int | None = None) -> Crops:
    """Cut the regions of each row's image, unless the folder `cache` already has them."""
    space, images = common_space(rows), _images(rows)
    jobs = jobs or default_jobs(GIB_PER_JOB)
    path = cache / f"crops-{_cache_key(images, space, settings, jobs)}.npy"
    if not _is_usable(path, images):
        # The record goes first and comes last, so a kill leaves none beside other crops. What was
        # computed from the crops is named after them.
        for stale in (path.with_suffix(".json"), *cache.glob(f"{path.stem}-*.npy")):
            stale.unlink(missing_ok=True)
        _write(path, images, _layout(images, space, settings), jobs)
    return _read(path)


def cut_scan(scan: nib.Nifti1Image, layout: Layout) -> np.ndarray:
    """One scan's crops, of shape (regions, *layout.shape): float16 in [0, 1]."""
    if layout.source != "atlas" and not Grid.of(scan).matches(layout.grid):
        raise InputError(
            f"The image has {Grid.of(scan)}, but the others have {layout.grid}. "
            "Resample it to their grid."
        )
    scan = _in_unit_range(scan)
    crops = []
    for name in layout.names:
        affine = crop_affine(layout.grid, layout.boxes[name], layout.shape)
        crops.append(resample(scan, affine, layout.shape))
        if layout.source == "atlas" and np.isnan(crops[-1]).mean() > 0.5:
            raise InputError(
                f"By its header, the image does not reach {name} in MNI space. "
                "Set its space to native and run `keras-ad preprocess`."
            )
    # A slice is a picture, whose rows run from top to bottom.
    rows = slice(None, None, -1 if layout.of_slices else 1)
    return np.nan_to_num(crops)[:, :, rows].clip(0, 1).astype(np.float16)


def cut_picture(pixels: np.ndarray, layout: Layout) -> np.ndarray:
    """A 2D file as the only crop of a scan."""
    return squared(pixels, layout.shape[1]).astype(np.float16)[None, None]


def _layout(images: Sequence[Path], space: str, settings: Cut) -> Layout:
    if isinstance(settings, Layout):
        return settings
    if isinstance(settings, Regions):
        if space == "mni":
            return atlas_layout(settings)
        return aligned_layout(settings, _commonest_grid(images))
    if space == "mni":
        return mni_slices(settings)
    if any(map(is_slice, images)):
        return file_slices(settings)
    return aligned_slices(settings, _commonest_grid(images))


def _in_unit_range(scan: nib.Nifti1Image) -> nib.Nifti1Image:
    voxels = np.asarray(scan.dataobj)
    if voxels.min() >= -INTENSITY_TOLERANCE and voxels.max() <= 1 + INTENSITY_TOLERANCE:
        return scan
    return nib.Nifti1Image(unit_intensities(voxels), scan.affine)


def common_space(rows: pd.DataFrame) -> str:
    if rows.empty:
        raise InputError("No scan is left to cut regions from. Add rows to the manifest.")
    first_subjects = rows.groupby("space", observed=True)["subject"].first()
    if "native" in first_subjects:
        raise InputError(
            f"The scan of {first_subjects['native']} is in native space, where the regions cannot "
            "be found. Run `keras-ad preprocess` on the manifest and train on the one that it "
            "writes; or, if the volumes already share a grid, set the space column to aligned."
        )
    if len(first_subjects) > 1:
        spaces = " and ".join(f"{space} ({subject})" for space, subject in first_subjects.items())
        raise InputError(f"The manifest's space column mixes {spaces}. Use one space in a run.")
    return str(first_subjects.index[0])


def _images(rows: pd.DataFrame) -> list[Path]:
    without = rows.loc[rows["image"].isna(), "subject"]
    if len(without):
        raise InputError(*(f"{who} has no image. Fill in the image column." for who in without))
    return [Path(image) for image in rows["image"]]


def _cache_key(images: Sequence[Path], space: str, settings: Cut, jobs: int) -> str:
    contents = list(each_image(scan_hash, images, jobs))
    label_image = settings.label_image if isinstance(settings, Regions) else None
    labels = scan_hash(label_image) if label_image else None
    # The paths count too, because the recorded failures name them.
    cut = settings.model_dump(exclude={"by_fold"})
    return fingerprint(CACHE_VERSION, space, cut, labels, images, contents)


def _commonest_grid(images: Sequence[Path]) -> Grid:
    """Ask several scans, so that one odd file at the top does not put all the rest off the grid."""
    grids, problems = [], []
    for image in images:
        try:
            grids.append(Grid.of(load_scan(image)))
        except InputError as error:
            problems.append(str(error))
        if len(grids) == SCANS_THAT_CHOOSE_THE_GRID:
            break
    if not grids:
        raise InputError(*problems)
    return max(grids, key=lambda grid: sum(map(grid.matches, grids)))


def _write(path: Path, images: Sequence[Path], layout: Layout, jobs: int) -> None:
    blank = np.zeros((len(layout.names), *layout.shape), np.float16)
    header = np.lib.format.header_data_from_array_1_0(blank)
    failures: dict[int, str] = {}
    hashes: list[str | None] = []
    with (
        atomic(path) as draft,
        draft.open("wb") as file,
        Progress(
            f"Cutting {'slices' if layout.of_slices else 'regions'}", len(images), "scans"
        ) as progress,
    ):
        np.lib.format.write_array_header_1_0(file, header | {"shape": (len(images), *blank.shape)})
        for row, outcome in enumerate(
            each_image(lambda image: _cut_file(image, layout), images, jobs)
        ):
            if isinstance(outcome, Failure):
                failures[row] = outcome.reason
            crops, hashed = (blank, None) if isinstance(outcome, Failure) else outcome
            file.write(crops.tobytes())
            hashes.append(hashed)
            progress.advance()
        if len(failures) == len(images):
            raise InputError(*failures.values())
    record = {"layout": layout.model_dump(mode="json"), "failures": failures, "hashes": hashes}
    write_json(path.with_suffix(".json"), record)


def _is_usable(path: Path, images: Sequence[Path]) -> bool:
    """Whether both files are whole, and each failure was the image's own and not the machine's."""
    try:
        crops = _read(path)
        np.load(path, mmap_mode="r")
    except (FileNotFoundError, EOFError, ValueError):
        return False
    failed = [images[row] for row in crops.failures]
    again = each_image(lambda image: _cut_file(image, crops.layout), failed, jobs=1)
    return all(isinstance(outcome, Failure) for outcome in again)


def _read(path: Path) -> Crops:
    record = read_json(path.with_suffix(".json"))
    failures = {int(row): reason for row, reason in record["failures"].items()}
    layout = Layout.model_validate(record["layout"])
    return Crops(path, layout, failures, record["hashes"], layout.names)


def _cut_file(image: Path, layout: Layout) -> tuple[np.ndarray, str]:
    if layout.source == "files":
        pixels = load_slice(image)
        return cut_picture(pixels, layout), voxel_hash(pixels)
    scan = load_scan(image)
    try:
        return cut_scan(scan, layout), voxel_hash(np.asarray(scan.dataobj))
    except InputError as error:
        raise InputError(f"{image}: {error}") from error
