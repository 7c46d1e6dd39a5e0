"""From a manifest's rows to all that a run trains on."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.people.selection import Selection, choose_people, with_failures
from keras_ad.cohorts.people.summary import class_counts
from keras_ad.cohorts.volumes import has_all_volumes
from keras_ad.data.crops import Crops, CropStore, common_space
from keras_ad.data.examples import Examples
from keras_ad.data.features import feature_tables
from keras_ad.data.layout import check_atlas_settings
from keras_ad.data.splits import split_people
from keras_ad.errors import InputError
from keras_ad.files import fingerprint
from keras_ad.settings.study import Settings
from keras_ad.settings.training import MODALITIES


@dataclass(frozen=True)
class Plan:
    settings: Settings
    selection: Selection
    splits: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    """Every usable feature, whether or not the network sees it: the baselines do."""
    inputs: tuple[str, ...]
    notes: list[str]
    crops: Crops | None = None
    failures: list[str] = field(default_factory=list)
    """Why each scan that was tried gave no crops."""

    @property
    def folds(self) -> range:
        return range(1, self.splits["fold"].max() + 1)

    @property
    def needs_images(self) -> bool:
        wanted = "mri" in self.inputs or self.settings.people.with_image
        return wanted and _has_images(self.selection.rows)

    @property
    def is_synthetic(self) -> bool:
        return bool((self.selection.rows["cohort"] == "synthetic").any())

    def regions(self, fold: int) -> tuple[str, ...]:
        if not self.crops:
            return ()
        by_fold = self.settings.regions.by_fold
        return by_fold[fold - 1] if by_fold else self.crops.layout.names

    def scans(self, fold: int, role: str) -> pd.DataFrame:
        rows, people = self.selection.rows, self.splits.query("fold == @fold and role == @role")
        return rows[rows["subject"].isin(people["subject"])]

    def examples(self, fold: int, role: str) -> Examples:
        rows = self.scans(fold, role)
        stored = self.crops.stored if self.crops else ()
        return Examples(
            labels=rows["label"].map(self.selection.classes.index).to_numpy(np.int64),
            features={
                name: table.loc[rows.index].to_numpy() for name, table in self.features.items()
            },
            crops_file=self.crops.path if self.crops else None,
            crop_rows=rows.get("crop_row", rows.index).to_numpy(),
            crop_regions=[stored.index(name) for name in self.regions(fold)],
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


def plan_run(rows: pd.DataFrame, settings: Settings, measured_later: bool = False) -> Plan:
    """Choose and split the people, opening no image. Raises whatever would stop the training.

    With `measured_later`, native scans count as what `preprocess` will make of them.
    """
    wanted = "mri" in (settings.inputs or MODALITIES) or settings.people.with_image
    needs_image = wanted and _has_images(rows)
    selection = choose_people(rows, settings.people, seed=settings.seed, needs_image=needs_image)
    if measured_later:
        selection = replace(selection, rows=_as_if_preprocessed(selection.rows))
    return _plan_of(selection, settings)


def prepare_run(rows: pd.DataFrame, settings: Settings, store: CropStore) -> Plan:
    """The plan, with its crops cut. A scan that turns out unusable counts as having failed QC."""
    plan = plan_run(rows, settings)
    if not plan.needs_images:
        return plan
    failures: dict[str, str] = {}
    cut = pd.DataFrame()
    try:
        # Once more only if someone is drawn in the place of a failure.
        while not (scans := plan.selection.rows["scan"]).isin(cut.index).all():
            crops = store.crops(plan.selection.rows, settings.regions)
            cut = pd.DataFrame({"crop_row": scans.index, "voxel_hash": crops.hashes}, index=scans)
            failures |= {scans[row]: reason for row, reason in crops.failures.items()}
            if crops.failures:
                plan = plan_run(with_failures(rows, failures), settings)
        selection = replace(plan.selection, rows=plan.selection.rows.join(cut, on="scan"))
        seen = crops if "mri" in plan.inputs else None
        return replace(_plan_of(selection, settings), crops=seen, failures=[*failures.values()])
    except InputError as error:
        raise InputError(*failures.values(), *error.problems) from error


def _as_if_preprocessed(rows: pd.DataFrame) -> pd.DataFrame:
    if not _has_images(rows) or not (rows["space"] == "native").any():
        return rows
    rows = rows.replace({"space": {"native": "mni"}})
    if has_all_volumes(rows):
        return rows
    return rows.assign(**dict.fromkeys(VOLUMES, 1.0), volumes_source="preprocess")


def _plan_of(selection: Selection, settings: Settings) -> Plan:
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
        _check_mri(rows, settings, splits["fold"].max())
    elif not _has_images(rows):
        notes += ["The manifest has no images, so the network sees no MRI."] * ("mri" in asked)
    elif without := rows["image"].isna().sum():
        notes.append(f"{without} of these scans have no image, and a run on MRI leaves them out.")
    if untested := rows["subject"].nunique() - splits.query("role == 'test'")["subject"].nunique():
        notes.append(f"The settings were chosen on {untested} of these people, who are not tested.")
    return Plan(settings, selection, splits, tables, inputs, notes + _shared_images(rows))


def _check_mri(rows: pd.DataFrame, settings: Settings, folds: int) -> None:
    if len(settings.regions.by_fold) not in (0, folds):
        raise InputError(
            f"regions.by_fold has {len(settings.regions.by_fold)} lists, and the run has {folds} "
            "folds. Give one list for each fold."
        )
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
