"""What a worker does with one scan: prepare or check it, and fill its folder."""

from dataclasses import asdict, replace
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from PIL import Image

from keras_ad.errors import InputError
from keras_ad.files import atomic
from keras_ad.imaging.grids import from_nifti, template_grid, to_nifti
from keras_ad.imaging.pipeline import prepare_scan
from keras_ad.imaging.previews import (
    labels_preview,
    plain_preview,
    side_by_side,
    slice_preview,
    template_preview,
)
from keras_ad.imaging.quality import find_problem_in_mni
from keras_ad.imaging.scan_folders import PREVIEW, VOLUME_FILES, ScanFolder, ScanResult
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.slices import is_slice, load_slice

# Far finer than a scan's noise, and a third the size of floats. A power of two keeps 1 exact.
INTENSITY_STEPS = 1024
# One grid for all slices, since views differ in size and the networks resize them.
SLICE_GRID = "two dimensions"


def fill_folder(folder: ScanFolder) -> ScanResult:
    result, preview = _examine(folder)
    with atomic(folder.path / PREVIEW) as draft:
        preview.save(draft, quality=90, subsampling=0)
    result = replace(result, files=[*result.files, PREVIEW])
    folder.finish(result)
    return result


def _examine(folder: ScanFolder) -> tuple[ScanResult, Image.Image]:
    if folder.space == "aligned" and is_slice(folder.image):
        return ScanResult(grid=SLICE_GRID), slice_preview(load_slice(folder.image))
    work = {"native": _prepare, "mni": _check_mni, "aligned": _check_aligned}[folder.space]
    return work(load_scan(folder.image, needs_orientation=folder.space != "aligned"), folder)


def _prepare(scan: nib.Nifti1Image, folder: ScanFolder) -> tuple[ScanResult, Image.Image]:
    try:
        prepared = prepare_scan(scan, folder.settings)
    except InputError as error:
        return ScanResult(problem=str(error)), plain_preview(scan)
    _save(_in_steps(prepared.image), folder.path / VOLUME_FILES["image"])
    _save(_in_steps(prepared.image_affine), folder.path / VOLUME_FILES["image_affine"])
    _save(prepared.labels, folder.path / VOLUME_FILES["labels"])
    result = ScanResult(
        problem=prepared.problem,
        files=list(VOLUME_FILES.values()),
        volumes=prepared.volumes,
        icv_source=prepared.icv_source,
        fit=asdict(prepared.fit),
    )
    previews = [labels_preview(scan, prepared.labels), template_preview(prepared.image)]
    return result, side_by_side(previews)


def _check_mni(scan: nib.Nifti1Image, _: ScanFolder) -> tuple[ScanResult, Image.Image]:
    image = sitk.Resample(from_nifti(scan), template_grid())
    return ScanResult(problem=find_problem_in_mni(image)), template_preview(to_nifti(image))


def _check_aligned(scan: nib.Nifti1Image, _: ScanFolder) -> tuple[ScanResult, Image.Image]:
    def listed(numbers: np.ndarray, separator: str) -> str:
        return separator.join(f"{number:g}" for number in np.round(numbers, 2) + 0.0)

    grid = (
        f"{listed(np.array(scan.shape), 'x')} voxels of "
        f"{listed(nib.affines.voxel_sizes(scan.affine), 'x')} mm, "
        f"{''.join(nib.aff2axcodes(scan.affine))}, from ({listed(scan.affine[:3, 3], ', ')})"
    )
    return ScanResult(grid=grid), plain_preview(scan)


def _in_steps(image: nib.Nifti1Image) -> nib.Nifti1Image:
    steps = np.rint(np.asarray(image.dataobj) * INTENSITY_STEPS).astype(np.int16)
    stored = nib.Nifti1Image(steps, image.affine)
    stored.header.set_slope_inter(1 / INTENSITY_STEPS, 0)
    return stored


def _save(image: nib.Nifti1Image, path: Path) -> None:
    image.header.set_xyzt_units("mm")
    with atomic(path) as draft:
        image.to_filename(draft)
