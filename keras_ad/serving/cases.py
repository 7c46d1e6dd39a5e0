"""New scans, prepared by the code and settings that prepared a model's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.data.crops import Crops, cut_crops
from keras_ad.data.examples import NO_CROPS, Examples
from keras_ad.data.items import are_slices, slices_of
from keras_ad.data.layout import Layout
from keras_ad.errors import InputError
from keras_ad.imaging.prepared_rows import OUR_METHOD
from keras_ad.runs.description import Description, Images
from keras_ad.serving.model import layout_of
from keras_ad.serving.values import model_features, remarks
from keras_ad.workflows.preprocess import PREPROCESSED, preprocess

SEEN = "The model was trained on this person or image, so its answer is no test."


@dataclass(frozen=True)
class Cases:
    description: Description
    rows: pd.DataFrame
    """The manifest as preprocessed. `reason` says why a row gets no probability; `notes` is a list
    of remarks; `is_seen` is whether the model was trained on it."""
    items: pd.DataFrame
    """A row for each example: a usable scan or, for a 2D network, a slice."""
    every_region: Examples

    def examples(self, fold: int) -> Examples:
        return replace(self.every_region, crop_regions=self.description.regions(fold))


def prepare_cases(
    rows: pd.DataFrame, description: Description, folder: Path, jobs: int | None = None
) -> Cases:
    """Preprocess, cut and encode a manifest's rows. The work is kept in `folder` for next time."""
    images = description.images
    rows = rows.reindex(columns=rows.columns.union(["image", "qc", "qc_reason"], sort=False))
    if images and images.space == "aligned":
        rows = rows.replace({"space": {"native": "aligned"}})
    if images or measures_volumes(description):
        rows = _preprocessed(rows, description, folder / PREPROCESSED, jobs)
    failed = "It failed QC. " + rows["qc_reason"].astype("str").fillna("")
    rows = rows.assign(reason=failed.where(rows["qc"] == "fail"), crop_row=NO_CROPS)
    features = model_features(rows, description)
    rows["notes"] = remarks(rows, features, description)
    crops = None
    if images and (layout := layout_of(description)):
        rows, crops = _with_crops(rows, images, layout, folder / "crops", jobs)

    has_values = pd.concat([rows[[]], *features.values()], axis=1).notna().any(axis=1)
    if not images:
        rows = _refusing(rows, ~has_values, "It has none of the values that the model takes.")
    else:
        can_do_without = has_values & description.kind.is_multimodal_2d
        rows = _refusing(rows, rows["image"].isna() & ~can_do_without, "It has no image.")
        rows = _noting(rows, rows["image"].isna(), "It has no image, so only its values count.")
    rows["is_seen"] = description.has_seen(rows)
    rows = _noting(rows, rows["is_seen"], SEEN)
    features = {name: table.fillna(description.stand_ins) for name, table in features.items()}
    return _as_examples(rows, features, crops, description)


def measures_volumes(description: Description) -> bool:
    source = description.volumes_source or ""
    return bool(description.volume_features) and source.startswith(OUR_METHOD)


def _preprocessed(
    rows: pd.DataFrame, description: Description, out: Path, jobs: int | None
) -> pd.DataFrame:
    """Scans that have been through `preprocess` are not checked again."""
    is_done = rows["image"].isna() | (rows["qc"].notna() & (rows["space"] != "native"))
    if is_done.all():
        return rows
    waiting = out.with_name("scans.csv")
    write_manifest(rows[~is_done], waiting)
    made = preprocess(waiting, out, settings=description.preprocess, jobs=jobs)
    both = pd.concat([rows[is_done], read_manifest(made.manifest)]).set_index("scan")
    return both.loc[rows["scan"]].reset_index()


def _with_crops(
    rows: pd.DataFrame, images: Images, layout: Layout, folder: Path, jobs: int | None
) -> tuple[pd.DataFrame, Crops | None]:
    given = rows["image"]
    rows = _refusing(
        rows,
        given.notna() & (rows["space"] != images.space),
        f"The model takes scans whose space is {images.space}, and this one's is another.",
    )
    takes = "2D pictures, not volumes" if layout.source == "files" else "volumes, not 2D pictures"
    is_flat = are_slices(rows[given.notna()]).reindex(rows.index)
    rows = _refusing(rows, is_flat == (layout.source != "files"), f"The model takes {takes}.")
    if images.space == "mni":
        ours = rows.reindex(columns=["image_affine"])["image_affine"]
        differs = given.notna() & (ours.notna() != images.preprocessed_here)
        rows = _noting(rows, differs, "Other software aligned it than the training scans.")
        if images.column == "image_affine":
            rows = rows.assign(image=ours.astype("str").fillna(given))
    usable = rows[rows["reason"].isna() & given.notna()]
    if usable.empty:
        return rows, None
    try:
        crops = cut_crops(usable, layout, folder, jobs)
    except InputError as error:  # Each of them failed.
        why = dict(zip(usable.index, error.args, strict=True))
        return rows.fillna({"reason": why}), None
    rows.loc[usable.index, "crop_row"] = range(len(usable))
    rows["voxel_hash"] = pd.Series(crops.hashes, usable.index)
    why = {usable.index[place]: reason for place, reason in crops.failures.items()}
    return rows.fillna({"reason": why}), crops


def _refusing(rows: pd.DataFrame, which: pd.Series, reason: str) -> pd.DataFrame:
    return rows.assign(reason=rows["reason"].mask(which & rows["reason"].isna(), reason))


def _noting(rows: pd.DataFrame, which: Sequence[bool], note: str) -> pd.DataFrame:
    notes = [notes + [note] * bool(on) for notes, on in zip(rows["notes"], which, strict=True)]
    return rows.assign(notes=notes)


def _as_examples(
    rows: pd.DataFrame, features: dict[str, pd.DataFrame], crops: Crops | None, model: Description
) -> Cases:
    items = rows[rows["reason"].isna()]
    layout = layout_of(model)
    if layout and layout.of_slices:
        items = slices_of(items, len(layout.names))
    scans = pd.Index(rows["scan"]).get_indexer(items["scan"])
    examples = Examples(
        labels=np.zeros(len(items), np.int64),
        features={name: table.to_numpy(float)[scans] for name, table in features.items()},
        crops_file=crops.path if crops else None,
        crop_rows=items["crop_row"].to_numpy(int),
        slice_shape=(*layout.shape[1:], 1) if layout and layout.of_slices else None,
    )
    return Cases(model, rows, items, examples)
