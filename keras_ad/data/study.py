"""From a manifest's rows to all that a run trains on."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.people.selection import Selection, choose_people, with_failures
from keras_ad.cohorts.people.summary import class_counts
from keras_ad.cohorts.volumes import has_all_volumes
from keras_ad.data.crops import Crops, common_space, cut_crops
from keras_ad.data.examples import Examples
from keras_ad.data.features import feature_tables
from keras_ad.data.layout import check_atlas_settings
from keras_ad.data.splits import split_people
from keras_ad.errors import InputError
from keras_ad.files import fingerprint
from keras_ad.settings.study import Settings
from keras_ad.settings.training import MODALITIES


@dataclass(frozen=True)
class Study:
    selection: Selection
    splits: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    """Every usable feature, whether or not the network sees it: the baselines do."""
    inputs: tuple[str, ...]
    notes: list[str]
    crops: Crops | None = None
    failures: list[str] = field(default_factory=list)
    """Why each scan that was tried gave no crops."""

    def examples(self) -> Examples:
        rows = self.selection.rows
        return Examples(
            labels=rows["label"].map(self.selection.classes.index).to_numpy(np.int64),
            features={name: table.to_numpy() for name, table in self.features.items()},
            crops_file=self.crops.path if self.crops else None,
            crop_rows=rows.get("crop_row", rows.index).to_numpy(),
        )

    @property
    def features(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in self.tables.items() if name in self.inputs}

    def fingerprint(self) -> str:
        """Changes with anything in the data that would change a trained fold."""
        scans = self.selection.rows.reindex(columns=["subject", "label", "voxel_hash"])
        tables = [scans, self.splits, *self.features.values()]
        boxes = self.crops.layout.boxes if self.crops else None
        return fingerprint([table.to_dict("list") for table in tables], boxes)


def plan_study(rows: pd.DataFrame, settings: Settings, measured_later: bool = False) -> Study:
    """Choose and split the people, opening no image. Raises whatever would stop the training.

    With `measured_later`, native scans count as what `preprocess` will make of them.
    """
    uses_mri = "mri" in (settings.inputs or MODALITIES) and _has_images(rows)
    selection = choose_people(rows, settings.people, seed=settings.seed, needs_image=uses_mri)
    if measured_later:
        selection = replace(selection, rows=_as_if_preprocessed(selection.rows))
    return _study_of(selection, settings)


def prepare_study(rows: pd.DataFrame, settings: Settings, cache: Path, jobs: int | None) -> Study:
    """The plan, with its crops cut. A scan that turns out unusable counts as having failed QC."""
    study = plan_study(rows, settings)
    if "mri" not in study.inputs:
        return study
    failures: dict[str, str] = {}
    cut = pd.DataFrame()
    try:
        # Once more only if someone is drawn in the place of a failure.
        while not (scans := study.selection.rows["scan"]).isin(cut.index).all():
            crops = cut_crops(study.selection.rows, settings.regions, cache, jobs)
            cut = pd.DataFrame({"crop_row": scans.index, "voxel_hash": crops.hashes}, index=scans)
            failures |= {scans[row]: reason for row, reason in crops.failures.items()}
            if crops.failures:
                study = plan_study(with_failures(rows, failures), settings)
        selection = replace(study.selection, rows=study.selection.rows.join(cut, on="scan"))
        return replace(_study_of(selection, settings), crops=crops, failures=[*failures.values()])
    except InputError as error:
        raise InputError(*failures.values(), *error.problems) from error


def _as_if_preprocessed(rows: pd.DataFrame) -> pd.DataFrame:
    if not _has_images(rows) or not (rows["space"] == "native").any():
        return rows
    rows = rows.replace({"space": {"native": "mni"}})
    if has_all_volumes(rows):
        return rows
    return rows.assign(**dict.fromkeys(VOLUMES, 1.0), volumes_source="preprocess")


def _study_of(selection: Selection, settings: Settings) -> Study:
    rows = selection.rows
    if rows.empty:
        raise InputError(
            *class_counts(selection, settings.people),
            "Give the manifest a cdr or diagnosis column, or mend what is listed.",
        )
    splits = split_people(rows, selection.classes, settings.split, settings.seed)
    asked = settings.inputs or MODALITIES
    tables, notes = feature_tables(rows, settings.features, asked, selection.label_columns)
    inputs = _usable_inputs(rows, tables, settings, notes)
    if "mri" in inputs:
        _check_mri(rows, settings)
    elif not _has_images(rows):
        notes += ["The manifest has no images, so the network sees no MRI."] * ("mri" in asked)
    elif without := rows["image"].isna().sum():
        notes.append(f"{without} of these scans have no image, and a run on MRI leaves them out.")
    return Study(selection, splits, tables, inputs, notes + _shared_images(rows))


def _check_mri(rows: pd.DataFrame, settings: Settings) -> None:
    if "slice_of" in rows and rows["slice_of"].notna().any():
        raise InputError(
            f"The images are 2D slices, and the {settings.model} network needs 3D volumes. "
            "Give it volumes, or leave mri out of --inputs."
        )
    if min(settings.tubelet_grid) == 0:
        raise InputError(
            f"network.tubelet {settings.network.tubelet} does not fit into regions.shape "
            f"{settings.regions.shape}. Make the first smaller, or the second larger."
        )
    if common_space(rows) == "mni":
        check_atlas_settings(settings.regions)


def _usable_inputs(
    rows: pd.DataFrame, tables: dict[str, pd.DataFrame], settings: Settings, notes: list[str]
) -> tuple[str, ...]:
    present = {"mri": _has_images(rows)} | {name: not table.empty for name, table in tables.items()}
    asked = settings.inputs or MODALITIES
    absent = [name for name in asked if not present[name]]
    if settings.inputs and "mri" in absent:
        raise InputError(
            "--inputs asks for mri, but the manifest has no images. "
            "Make it with --images, or leave mri out."
        )
    if absent and (settings.inputs or len(absent) == len(asked)):
        raise InputError(
            *notes,
            f"The manifest has no usable values for {', '.join(absent)}. "
            "Add those columns, or change --inputs.",
        )
    return tuple(name for name in asked if present[name])


def _has_images(rows: pd.DataFrame) -> bool:
    return "image" in rows and bool(rows["image"].notna().any())


def _shared_images(rows: pd.DataFrame) -> list[str]:
    if "voxel_hash" not in rows:
        return []
    return [
        f"{' and '.join(owners)} have the same image, and are kept on one side of every split."
        for owners in rows.groupby("voxel_hash")["subject"].unique()
        if len(owners) > 1
    ]
