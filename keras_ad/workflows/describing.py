"""From a run's plan to the description that travels with its models."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.disk.images import PREPROCESS_RECORD
from keras_ad.cohorts.volumes import methods, with_preferred_volumes
from keras_ad.data.crops import common_space
from keras_ad.data.features import feature_tables
from keras_ad.data.items import imaged
from keras_ad.data.plan import Plan
from keras_ad.files import fingerprint, read_json
from keras_ad.runs.description import Description, Images, Norm, Usual, hidden_keys
from keras_ad.runs.folder import RunConfig, RunFolder
from keras_ad.settings.people import People
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.settings.training import Features

# A mean of fewer says too much about one person, and too little about the rest.
LEAST_CONTROLS = 5
LABELLING = {"task", "label_from", "groups", "visits", "max_gap_days", "oasis1_min_age"}


def describe(plan: Plan, config: RunConfig, folder: RunFolder, manifest: Path) -> Description:
    settings, rows, salt = plan.settings, plan.selection.rows, fingerprint(config.data_fingerprint)
    raw_volumes = feature_tables(rows, Features())[0]["volumes"]
    volumes = [raw_volumes, plan.tables["volumes"], plan.tables["clinical"].filter(VOLUMES)]
    has_volumes = pd.concat(volumes, axis=1).notna().any(axis=1)
    values = pd.concat([rows[[]], *plan.features.values()], axis=1)
    fills_gaps = all(folder.fold(fold).record.exists() for fold in plan.folds)
    measured = with_preferred_volumes(rows)[has_volumes]
    return Description(
        model=settings.model,
        recipe=settings.recipe,
        folds=tuple(plan.folds),
        classes=config.classes,
        labelling=People(**settings.people.model_dump(include=LABELLING)),
        images=_images(plan),
        preprocess=_preprocessing(manifest) or settings.preprocess,
        features=config.features,
        encoding=settings.features,
        usual={
            name: Usual(lowest=column.min(), highest=column.max(), ever_missing=column.hasnans)
            for name, column in values.items()
        },
        stand_ins={} if fills_gaps else values.dropna(axis="columns").mean().to_dict(),
        volumes_source=_first(methods(measured)),
        icv_source=_first(measured.reindex(columns=["icv_source"])["icv_source"]),
        controls=_controls(raw_volumes, rows[rows["label"] == config.classes[0]]),
        cohorts=tuple(config.cohorts),
        synthetic=config.synthetic,
        leaks=config.leaks,
        salt=salt,
        seen=_seen(plan, salt),
    )


def _images(plan: Plan) -> Images | None:
    if not plan.crops:
        return None
    rows, layout = imaged(plan.selection.rows), plan.crops.layout
    regions = {} if layout.of_slices else {fold: plan.regions(fold) for fold in plan.folds}
    if regions:
        layout = layout.only(
            [n for n in layout.names if any(n in each for each in regions.values())]
        )
    is_affine = "image_affine" in rows and rows["image"].equals(rows["image_affine"])
    return Images(
        space=common_space(rows),
        column="image_affine" if is_affine else "image",
        preprocessed_here="original_image" in rows,
        layout=layout.model_dump(mode="json"),
        fold_regions={fold: list(map(layout.names.index, each)) for fold, each in regions.items()},
    )


def _preprocessing(manifest: Path) -> Preprocessing | None:
    record = manifest.with_name(PREPROCESS_RECORD)
    return Preprocessing(**read_json(record)["settings"]) if record.exists() else None


def _first(values: pd.Series) -> str | None:
    return next(iter(values.dropna()), None)


def _controls(volumes: pd.DataFrame, controls: pd.DataFrame) -> dict[str, Norm]:
    people = volumes.loc[controls.index].groupby(controls["subject"]).mean()
    return {
        name: Norm(mean=values.mean(), sd=values.std(), people=values.count())
        for name, values in people.items()
        if values.count() >= LEAST_CONTROLS
    }


def _seen(plan: Plan, salt: str) -> dict[str, list[int]]:
    rows, learned = plan.selection.rows, plan.splits[plan.splits["role"] != "test"]
    folds_of = defaultdict(set, learned.groupby("subject")["fold"].apply(set))
    # A search has seen them too, and so has every fold through the settings that it chose.
    folds_of |= {subject: set(plan.folds) for subject in plan.settings.split.never_test}
    searched = pd.DataFrame({"subject": plan.settings.split.never_test}, dtype="str")
    rows = pd.concat([rows, searched], ignore_index=True)
    seen: dict[str, set[int]] = defaultdict(set)
    for row, key in hidden_keys(rows, salt).stack().dropna().droplevel(1).items():
        seen[key] |= folds_of[rows.at[row, "subject"]]
    return {key: sorted(folds) for key, folds in sorted(seen.items()) if folds}
