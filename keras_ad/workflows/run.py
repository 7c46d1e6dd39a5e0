"""From a download to a report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts import summary
from keras_ad.cohorts.manifest import write_exclusions, write_manifest
from keras_ad.data.study import Study, plan_study
from keras_ad.errors import InputError
from keras_ad.files import atomic, file_hash
from keras_ad.progress import duration, say
from keras_ad.runs.folder import RunFolder
from keras_ad.settings.study import Settings
from keras_ad.training.cost import training_seconds
from keras_ad.training.cross_validation import worker_count
from keras_ad.workflows.manifest import gather_scans
from keras_ad.workflows.preprocess import preprocess, preprocessing_seconds
from keras_ad.workflows.train import Trained, train

UNSAMPLED = {"balance": False, "per_class": None}


def run(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    images: str | Path | None = None,
    aligned: bool = False,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> Trained:
    """Chain `manifest`, `preprocess` and `train`, after saying how long they may take.

    `out` becomes a run folder that also holds `manifest.csv` and `preprocessed/`. Only scans that
    the task can use are preprocessed. Called again, it goes on where it stopped.

    Args:
        sources: As for `manifest`, and so are `images` and `aligned`.
        out: The folder to write to.
        settings: By default the multi-ROI paper's. See `load_settings`.
        jobs: Scans or folds at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the input is bad or `out` holds another run.
    """
    folder, settings = RunFolder(Path(out)), settings or Settings()
    manifest = folder.path / "manifest.csv"
    found = gather_scans(sources, manifest, images, aligned, settings.people)
    # Classes are balanced after QC, so that a scan that fails can be replaced.
    everyone = settings.model_copy(update={"people": settings.people.model_copy(update=UNSAMPLED)})
    study = plan_study(found.rows, settings, measured_later=True)
    selection = plan_study(found.rows, everyone, measured_later=True).selection
    rows = found.rows[found.rows["scan"].isin(selection.rows["scan"])]
    excluded = pd.concat([found.excluded, selection.excluded])
    needs_scans = "image" in rows and settings.inputs != ("clinical",)

    with folder.claimed(settings):
        _write_unless_taken(rows, excluded, manifest, folder)
    say(_expectation(rows if needs_scans else rows[:0], study, settings, jobs))
    for line in summary.flow(excluded, rows) + summary.class_counts(
        study.selection, settings.people, with_reasons=False
    ):
        say(line)

    failures = []
    if needs_scans and rows["image"].notna().any():
        prepared = preprocess(
            manifest, folder.path / "preprocessed", settings=settings.preprocess, jobs=jobs
        )
        manifest, failures = prepared.manifest, prepared.failures
    try:
        trained = train(manifest, folder.path, settings=settings, jobs=jobs)
    except InputError as error:
        raise InputError(*failures, *error.problems) from error
    return replace(trained, failures=failures + trained.failures)


def _write_unless_taken(
    rows: pd.DataFrame, excluded: pd.DataFrame, manifest: Path, folder: RunFolder
) -> None:
    with atomic(manifest) as draft:
        write_manifest(rows, draft)
        if folder.has_results and not (
            manifest.exists() and file_hash(manifest) == file_hash(draft)
        ):
            raise folder.taken("the people or their values were different")
    write_exclusions(excluded, manifest)


def _expectation(scans: pd.DataFrame, study: Study, settings: Settings, jobs: int | None) -> str:
    preprocessing = preprocessing_seconds(scans, settings.preprocess, jobs)
    training = training_seconds(study, settings, worker_count(jobs, study.splits["fold"].max()))
    return (
        f"Expect about {duration(preprocessing + training)}: {duration(preprocessing)} to "
        f"preprocess {len(scans)} scans and {duration(training)} to train. It takes less where "
        "folds stop early or work is already done."
    )
