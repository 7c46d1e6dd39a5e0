"""From a manifest's rows to all that a run trains on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.selection import Selection, choose_people
from keras_ad.cohorts.summary import class_counts
from keras_ad.data.crops import Crops, cut_crops
from keras_ad.data.examples import Examples
from keras_ad.data.features import feature_tables
from keras_ad.data.splits import split_people
from keras_ad.errors import InputError
from keras_ad.files import fingerprint
from keras_ad.settings.study import Settings
from keras_ad.settings.training import MODALITIES

UNREADABLE = "unusable image"


@dataclass(frozen=True)
class Study:
    selection: Selection
    splits: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    """Every usable feature, whether or not the network sees it: the baselines do."""
    inputs: tuple[str, ...]
    notes: list[str]
    crops: Crops | None = None

    def examples(self, classes: tuple[str, ...]) -> Examples:
        rows = self.selection.rows
        return Examples(
            labels=rows["label"].map(classes.index).to_numpy(np.int64),
            features={name: table.to_numpy() for name, table in self.features.items()},
            crops_file=self.crops.path if self.crops else None,
            crop_rows=rows.get("crop_row", rows.index).to_numpy(),
        )

    @property
    def features(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in self.tables.items() if name in self.inputs}

    @property
    def failures(self) -> list[str]:
        return list(self.crops.failures.values()) if self.crops else []

    def fingerprint(self) -> str:
        """Changes with anything in the data that would change a trained fold."""
        scans = self.selection.rows.reindex(columns=["subject", "label", "voxel_hash"])
        tables = [scans, self.splits, *self.features.values()]
        boxes = self.crops.layout.boxes if self.crops else None
        return fingerprint([table.to_dict("list") for table in tables], boxes)


def plan_study(rows: pd.DataFrame, settings: Settings, measured_later: bool = False) -> Study:
    """Choose and split the people, opening no image. Raises whatever would stop the training.

    With `measured_later`, native scans count as having the volumes that `preprocess` will give.
    """
    if measured_later and _has_images(rows) and (rows["space"] == "native").any():
        rows = rows.assign(**dict.fromkeys(VOLUMES, 1.0), volumes_source="preprocess")
    uses_mri = "mri" in (settings.inputs or MODALITIES) and _has_images(rows)
    selection = choose_people(rows, settings.people, seed=settings.seed, needs_image=uses_mri)
    return _study_of(selection, settings, None)


def prepare_study(rows: pd.DataFrame, settings: Settings, cache: Path, jobs: int | None) -> Study:
    """The plan, with its crops cut and without the scans that turn out to be unusable."""
    study = plan_study(rows, settings)
    if "mri" not in study.inputs:
        return study
    chosen = study.selection.rows
    crops = cut_crops(chosen, settings.regions, cache, jobs)
    reasons = f"{UNREADABLE}: " + pd.Series(crops.failures, dtype="str")
    usable = chosen.assign(crop_row=chosen.index, voxel_hash=crops.hashes).drop(reasons.index)
    selection = replace(
        study.selection,
        rows=usable.reset_index(drop=True),
        excluded=pd.concat(
            [study.selection.excluded, exclusions(chosen.loc[reasons.index], reasons)]
        ),
    )
    try:
        return _study_of(selection, settings, crops)
    except InputError as error:
        raise InputError(*crops.failures.values(), *error.problems) from error


def _study_of(selection: Selection, settings: Settings, crops: Crops | None) -> Study:
    rows = selection.rows
    if rows.empty:
        raise InputError(
            *class_counts(selection, settings.people),
            "Give the manifest a cdr or diagnosis column, or mend what is listed.",
        )
    splits = split_people(rows, settings.people.classes, settings.split, settings.seed)
    tables, notes = feature_tables(rows, settings.features, settings.inputs or MODALITIES)
    inputs = _usable_inputs(rows, tables, settings)
    if "mri" in inputs and min(settings.tubelet_grid) == 0:
        raise InputError(
            f"network.tubelet {settings.network.tubelet} does not fit into regions.shape "
            f"{settings.regions.shape}. Make the first smaller, or the second larger."
        )
    if settings.inputs is None and "mri" not in inputs:
        notes.append("The manifest has no images, so the network sees no MRI.")
    return Study(selection, splits, tables, inputs, notes + _shared_images(rows), crops)


def _usable_inputs(
    rows: pd.DataFrame, tables: dict[str, pd.DataFrame], settings: Settings
) -> tuple[str, ...]:
    present = {"mri": _has_images(rows)} | {name: not table.empty for name, table in tables.items()}
    asked = settings.inputs or MODALITIES
    inputs = tuple(name for name in asked if present[name])
    if settings.inputs and "mri" in asked and "mri" not in inputs:
        raise InputError(
            "--inputs asks for mri, but the manifest has no images. "
            "Make it with --images, or leave mri out."
        )
    if not inputs:
        raise InputError(
            f"The manifest has no usable values for {', '.join(asked)}. "
            "Add those columns, or change --inputs."
        )
    return inputs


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
