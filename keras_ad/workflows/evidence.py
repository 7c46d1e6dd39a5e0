"""A finished run as the checks see it: its stored splits and predictions, and its people."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.identity import person_key
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.cohorts.people.selection import Selection
from keras_ad.cohorts.tables.formulas import unguarded
from keras_ad.data.features import feature_tables, giving_away
from keras_ad.data.items import imaged
from keras_ad.data.plan import people_for
from keras_ad.data.splits import split_people
from keras_ad.errors import InputError
from keras_ad.evaluation.baselines import baseline_columns, baseline_predictions
from keras_ad.evaluation.checks.evidence import IMAGE, Evidence
from keras_ad.evaluation.checks.findings import Findings
from keras_ad.evaluation.checks.quick import quick_checks
from keras_ad.evaluation.checks.sides import duplicate_images, on_both_sides
from keras_ad.files import file_hash
from keras_ad.runs.finished import FinishedRun, read_predictions
from keras_ad.settings.training import Features, Splitting

AUDIT_PAGE, AUDIT_RECORD = "audit.html", "audit.json"
SPLIT_COLUMNS = ["subject", "repeat", "fold", "role"]


def stored_evidence(run: FinishedRun) -> Evidence:
    """Opens no image. Without the manifest that was trained on, it lacks the people's values."""
    try:
        selection = _selection(run, run.config.manifest)
    except (InputError, OSError) as error:
        return _evidence(run, no_manifest=str(error))
    return run_evidence(run, selection)


def run_evidence(
    run: FinishedRun, selection: Selection, baselines: Mapping[str, pd.DataFrame] | None = None
) -> Evidence:
    """`baselines` has their predictions, if those are at hand."""
    settings, rows, labels = run.config.settings, selection.rows, selection.label_columns
    evidence = _evidence(run)
    tables, _ = feature_tables(rows, settings.features, (), labels, settings.kind.clinical)
    features = side_by_side(tables)
    seen = features.filter([name for names in run.config.features.values() for name in names])
    if "mri" in run.config.inputs:
        seen = seen.assign(**{IMAGE: image_flags(rows)})
    if baselines is None:
        values = baseline_values(rows, features, labels)
        baselines = clean_baselines(evidence, rows, values, settings.split)
    return evidence.with_people(rows, seen, baselines, giving_away(seen, labels))


def checks_with_images(evidence: Evidence, rows: pd.DataFrame, alike: pd.DataFrame) -> Findings:
    """The quick checks, and that for duplicates, which were sought among the images of `rows`."""
    findings, images = quick_checks(evidence), imaged(rows).get("image", ())
    findings.ask("duplicate_images", duplicate_images, evidence, images, alike)
    return findings


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat(tables.values(), axis=1)
    return joined.loc[:, ~joined.columns.duplicated()]


def image_flags(rows: pd.DataFrame) -> pd.Series:
    return pd.Series(1.0, rows.index).where(rows["image"].notna())


def baseline_values(
    rows: pd.DataFrame, features: pd.DataFrame, label_columns: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """The columns that each baseline sees."""
    # Age, sex and MMSE are baselines even where the network's own features leave them out.
    usual, _ = feature_tables(rows, Features(), labels=label_columns)
    values = features.combine_first(usual["clinical"])
    columns = baseline_columns(list(values), list(features))
    return {name: values[names] for name, names in columns.items()}


def clean_baselines(
    evidence: Evidence, rows: pd.DataFrame, values: Mapping[str, pd.DataFrame], anew: Splitting
) -> dict[str, pd.DataFrame]:
    """On the result's own folds; or, if those leak or cannot be trained on, on new ones."""
    splits, classes = evidence.splits, evidence.classes
    if splits is not None and not on_both_sides(splits, evidence.predictions):
        splits = splits.loc[splits["subject"].isin(rows["subject"]), SPLIT_COLUMNS]
        splits = splits[(splits["role"] == "test").groupby(splits["fold"]).transform("any")]
    else:
        splits = None
    if splits is None or not _can_train(splits, rows, classes):
        try:
            by_person = anew.model_copy(update={"by": "subject"})
            splits = split_people(rows, classes, by_person, evidence.seed)
        except InputError:
            return {}
    return {
        name: baseline_predictions(rows, table, splits, classes)
        for name, table in values.items()
        if not table.empty
    }


def _can_train(splits: pd.DataFrame, rows: pd.DataFrame, classes: Sequence[str]) -> bool:
    labels = splits["subject"].map(rows.groupby("subject")["label"].first())
    learned = labels.where(splits["role"] != "test").groupby(splits["fold"]).nunique()
    return not splits.empty and bool((learned == len(classes)).all())


def _evidence(run: FinishedRun, no_manifest: str = "") -> Evidence:
    settings = run.config.settings
    return Evidence(
        run.config.classes,
        run.predictions,
        _stored_splits(run),
        no_manifest=no_manifest,
        class_weights=settings.training.class_weights,
        seed=settings.seed,
    )


def _stored_splits(run: FinishedRun) -> pd.DataFrame | None:
    """As they are now, not as the settings would make them. None if they cannot be read."""
    try:
        splits = read_predictions(run.folder.splits)
        splits = splits[[*SPLIT_COLUMNS, *splits.filter(["slice"])]]
        splits = splits.astype({"repeat": int, "fold": int, "role": "str"})
    except (OSError, ValueError, KeyError):
        return None
    names = pd.concat([run.predictions["subject"], splits["subject"]]).drop_duplicates()
    spelling = names.groupby(person_key(names).to_numpy()).transform("first").set_axis(names)
    roles = splits["role"].str.strip().str.lower()
    return splits.assign(subject=splits["subject"].map(spelling), role=roles)


def _selection(run: FinishedRun, path: Path) -> Selection:
    if not path.is_file() or file_hash(path) != run.config.manifest_sha256:
        raise InputError(
            f"The run's manifest, {path}, has moved or changed. Give it to `keras-ad audit` with "
            "--manifest."
        )
    rows = read_manifest(path)
    # Some scans were left out only when their images were opened.
    left_out = pd.read_csv(run.folder.excluded, converters={"scan": unguarded})["scan"]
    selection = people_for(rows[~rows["scan"].isin(left_out)], run.config.settings)
    labels = selection.rows.groupby("subject")["label"].first()
    if (run.predictions["subject"].map(labels) != run.predictions["label"]).any():
        raise InputError(f"The run's labels are not those of its manifest, {path}.")
    return selection
