"""From a manifest's rows to all that a run trains on."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import PAPER_VOLUMES, VOLUMES
from keras_ad.cohorts.people.selection import Selection, choose_people, with_failures
from keras_ad.cohorts.people.summary import class_counts
from keras_ad.cohorts.volumes import has_all_volumes
from keras_ad.data.crops import Crops, CropStore, common_space
from keras_ad.data.examples import NO_CROPS, Examples
from keras_ad.data.features import category_counts, feature_tables
from keras_ad.data.items import are_slices, imaged, slices_of
from keras_ad.data.layout import check_atlas_settings
from keras_ad.data.likeness import no_pairs
from keras_ad.data.splits import inseparable, same_head_as, split_people, split_slices
from keras_ad.errors import InputError
from keras_ad.evaluation.predictions import has_role
from keras_ad.files import fingerprint
from keras_ad.settings.study import Settings
from keras_ad.settings.training import Precision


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
    alike: pd.DataFrame = field(default_factory=no_pairs)
    """The scans of different subjects that show the same head. See `alike_scans`."""

    @property
    def folds(self) -> range:
        return range(1, self.splits["fold"].max() + 1)

    @property
    def first_repeat(self) -> range:
        return range(1, self.splits.loc[self.splits["repeat"] == 1, "fold"].max() + 1)

    @property
    def needs_images(self) -> bool:
        wanted = "mri" in self.inputs or self.settings.people.with_image
        return wanted and _has_images(self.selection.rows)

    @property
    def on_slices(self) -> bool:
        return self.settings.kind.sees_slices and "mri" in self.inputs

    @property
    def precision(self) -> Precision:
        """Without images there are so few tokens that bfloat16's casts cost more than it saves."""
        asked = self.settings.training.precision
        return "float32" if asked == "auto" and "mri" not in self.inputs else asked

    @property
    def is_synthetic(self) -> bool:
        return bool((self.selection.rows["cohort"] == "synthetic").any())

    def regions(self, fold: int) -> tuple[str, ...]:
        if not self.crops:
            return ()
        by_fold = self.settings.regions.by_fold
        return by_fold[fold - 1] if by_fold else self.crops.layout.names

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each example: a scan or, for a 2D network, a slice."""
        rows = self.selection.rows
        return slices_of(rows, self.settings.slices.count) if self.on_slices else rows

    @cached_property
    def _people(self) -> np.ndarray:
        return inseparable(self.selection.rows).to_numpy()

    def members(self, fold: int, role: str) -> pd.DataFrame:
        return self.items[has_role(self.items, self.splits, fold, role)]

    def examples(self, fold: int, role: str) -> Examples:
        rows = self.members(fold, role)
        scans = pd.Index(self.selection.rows["scan"]).get_indexer(rows["scan"])
        examples = Examples(
            labels=rows["label"].map(self.selection.classes.index).to_numpy(np.int64),
            features={name: table.to_numpy()[scans] for name, table in self.features.items()},
            categories=category_counts(self.features.get("clinical", ()), self.settings.features),
            crops_file=self.crops.path if self.crops else None,
            crop_rows=rows.get("crop_row", rows.index).to_numpy(),
            people=self._people[scans],
        )
        if not self.crops:
            return examples
        if self.crops.layout.of_slices:
            return replace(examples, slice_shape=(*self.crops.layout.shape[1:], 1))
        return replace(
            examples, crop_regions=list(map(self.crops.stored.index, self.regions(fold)))
        )

    def splits_by_person(self) -> pd.DataFrame:
        """The splits; or, where those are by slice, what a split by person would be."""
        if "slice" not in self.splits:
            return self.splits
        by_person = self.settings.split.model_copy(update={"by": "subject"})
        return split_people(
            self.selection.rows, self.selection.classes, by_person, self.settings.seed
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


def people_for(rows: pd.DataFrame, settings: Settings) -> Selection:
    asked, people, kind = settings.asked_inputs, settings.people, settings.kind
    other_values = {
        "clinical": settings.features.clinical or kind.clinical,
        "volumes": settings.features.volumes or PAPER_VOLUMES,
    }
    does_without = kind.is_multimodal_2d and not people.with_image
    return choose_people(
        rows,
        people,
        seed=settings.seed,
        needs_image=("mri" in asked or people.with_image) and _has_images(rows),
        or_any_of=[name for key in asked for name in other_values.get(key, ()) if does_without],
    )


def plan_run(rows: pd.DataFrame, settings: Settings, measured_later: bool = False) -> Plan:
    """Choose and split the people, opening no image. Raises whatever would stop the training.

    With `measured_later`, native scans count as what `preprocess` will make of them.
    """
    selection = people_for(rows, settings)
    if settings.wants_affine_images:
        selection = replace(selection, rows=_with_affine_images(selection.rows))
    if measured_later:
        selection = replace(selection, rows=_as_if_preprocessed(selection.rows))
    return _plan_of(selection, settings)


def prepare_run(
    rows: pd.DataFrame, settings: Settings, store: CropStore, splits: pd.DataFrame | None = None
) -> Plan:
    """The plan, with its crops cut. A scan that turns out unusable counts as having failed QC.

    Where the images would have a say in the folds, `splits` can fix them instead.
    """
    plan = plan_run(rows, settings)
    if not plan.needs_images:
        return plan
    failures: dict[str, str] = {}
    cut = pd.DataFrame()
    try:
        # Once more only if someone is drawn in the place of a failure.
        while not (scans := imaged(plan.selection.rows)["scan"]).isin(cut.index).all():
            what = settings.slices if settings.kind.sees_slices else settings.regions
            crops = store.crops(imaged(plan.selection.rows), what)
            cut = pd.DataFrame({"crop_row": scans.index, "voxel_hash": crops.hashes}, index=scans)
            failures |= {scans[row]: reason for row, reason in crops.failures.items()}
            if crops.failures:
                plan = plan_run(with_failures(rows, failures), settings)
        joined = plan.selection.rows.join(cut, on="scan").fillna({"crop_row": NO_CROPS})
        alike = store.alike(_with_listed_images(joined, rows))
        joined = joined.astype({"crop_row": int}).assign(same_head_as=same_head_as(joined, alike))
        plan = _plan_of(replace(plan.selection, rows=joined), settings, splits)
        return replace(
            plan,
            crops=crops if "mri" in plan.inputs else None,
            failures=[*failures.values()],
            alike=alike,
            notes=plan.notes + shared_heads(joined, settings.split.by != "slice"),
        )
    except InputError as error:
        raise error.after(*failures.values()) from error


def _with_affine_images(rows: pd.DataFrame) -> pd.DataFrame:
    """They keep the atrophy that warping removes. A mix of both kinds could give away a cohort."""
    has_all = "image_affine" in rows and imaged(rows)["image_affine"].notna().all()
    return rows.assign(image=rows["image_affine"]) if has_all else rows


def _with_listed_images(chosen: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Every network compares the same files, and so gets the same folds."""
    return imaged(chosen).drop(columns="image").join(rows.set_index("scan")["image"], on="scan")


def _on_warped_images(rows: pd.DataFrame, settings: Settings) -> list[str]:
    if not settings.wants_affine_images or "image_affine" not in rows:
        return []
    lacking = imaged(rows)["image_affine"].isna()
    note = f"{lacking.sum()} scans have no image_affine, so everyone's warped image is used."
    return [note] * bool(lacking.any() and not lacking.all())


def _as_if_preprocessed(rows: pd.DataFrame) -> pd.DataFrame:
    if not _has_images(rows) or not (rows["space"] == "native").any():
        return rows
    rows = rows.replace({"space": {"native": "mni"}})
    if has_all_volumes(rows):
        return rows
    return rows.assign(**dict.fromkeys(VOLUMES, 1.0), volumes_source="preprocess")


def _plan_of(selection: Selection, settings: Settings, splits: pd.DataFrame | None = None) -> Plan:
    rows = selection.rows
    if rows.empty:
        raise InputError(
            *class_counts(selection, settings.people),
            "Give the manifest a cdr or diagnosis column, or mend what is listed.",
        )
    asked = settings.asked_inputs
    tables, notes = feature_tables(
        rows, settings.features, asked, selection.label_columns, settings.kind.clinical
    )
    inputs = _usable_inputs(rows, tables, settings, notes)
    splits = _splits(selection, settings, inputs) if splits is None else splits
    if settings.kind.sees_slices and "mri" in inputs:
        _check_slices(imaged(rows))
        start = (
            f"the pretrained weights {settings.weights}" if settings.weights else "random weights"
        )
        notes += [f"The network starts from {start}."] * settings.uses_its_network
        notes += _without_images(rows)
    elif "mri" in inputs:
        _check_mri(rows, settings, splits["fold"].max())
    elif not _has_images(rows):
        notes += ["The manifest has no images, so the network sees no MRI."] * ("mri" in asked)
    elif without := rows["image"].isna().sum():
        notes.append(f"{without} of these scans have no image, and a run on MRI leaves them out.")
    if untested := len({*settings.split.never_test} & {*rows["subject"]}):
        notes.append(f"The settings were chosen on {untested} of these people, who are not tested.")
    if (share := settings.split.training_share) < 1:
        notes.append(f"Each fold learns from {share:.0%} of its training and validation people.")
    notes += settings.remarks() + _on_warped_images(rows, settings) * ("mri" in inputs)
    plan = Plan(settings, selection, splits, tables, inputs, notes)
    plan.splits_by_person()  # The baselines will need it.
    return plan


def _splits(selection: Selection, settings: Settings, inputs: tuple[str, ...]) -> pd.DataFrame:
    if settings.split.by != "slice":
        return split_people(selection.rows, selection.classes, settings.split, settings.seed)
    if "mri" not in inputs:
        raise InputError("--split slice needs mri among the inputs. Use --split subject.")
    slices = slices_of(selection.rows, settings.slices.count)
    return split_slices(slices, selection.classes, settings.split, settings.seed)


def _without_images(rows: pd.DataFrame) -> list[str]:
    lacking = rows["image"].isna().groupby(rows["label"]).agg(["sum", "size"])
    counts = ", ".join(f"{count} of {size} {name}" for name, count, size in lacking.itertuples())
    note = (
        f"Some scans have no image ({counts}), and take part with their other values. If the "
        "shares differ, that itself tells the class; people.with_image=true leaves them out."
    )
    return [note] * bool(lacking["sum"].any())


def _check_slices(rows: pd.DataFrame) -> None:
    common_space(rows)
    if (is_flat := are_slices(rows)).nunique() > 1:
        flat, deep = (rows.loc[which, "image"].iloc[0] for which in (is_flat, ~is_flat))
        raise InputError(f"The manifest mixes slices ({flat}) and volumes ({deep}). Use one kind.")


def _check_mri(rows: pd.DataFrame, settings: Settings, folds: int) -> None:
    if len(settings.regions.by_fold) not in (0, folds):
        raise InputError(
            f"regions.by_fold has {len(settings.regions.by_fold)} lists, and the run has {folds} "
            "folds. Give one list for each fold."
        )
    if "slice_of" in rows and rows["slice_of"].notna().any():
        raise InputError(
            f"The images are 2D slices, and the {settings.model} network needs 3D volumes. "
            "Give it volumes, use --model vi-adim, or leave mri out of --inputs."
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
    asked = settings.asked_inputs
    absent = [name for name in asked if not present[name]]
    if settings.inputs == ("mri",) and absent:
        raise InputError(
            "This run sees only MRI, but the manifest has no images. Make it with --images."
        )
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


def shared_heads(rows: pd.DataFrame, kept_together: bool = True) -> list[str]:
    """A note for each group of subjects who are one person."""
    units = rows.groupby(inseparable(rows))
    notes = []
    for unit, owners in units["subject"].unique().items():
        if len(owners) > 1:
            images = units.get_group(unit).groupby("voxel_hash")["subject"].nunique()
            what = "have the same image" if images.max() == len(owners) else "show the same head"
            kept = ", and are kept on one side of every split" * kept_together
            notes.append(f"{' and '.join(owners)} {what}{kept}.")
    return notes
