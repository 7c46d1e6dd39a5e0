"""From a download to a report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.manifest import (
    read_exclusions,
    read_manifest,
    write_exclusions,
    write_manifest,
)
from keras_ad.cohorts.people import summary
from keras_ad.cohorts.people.labels import with_classes
from keras_ad.cohorts.people.selection import with_failures
from keras_ad.cohorts.volumes import has_all_volumes
from keras_ad.data.plan import Plan, people_for, plan_run
from keras_ad.errors import InputError
from keras_ad.files import atomic, file_hash, write_text
from keras_ad.progress import duration, say
from keras_ad.runs.folder import RunFolder
from keras_ad.settings.study import Settings
from keras_ad.training.cost import training_seconds
from keras_ad.training.resources import worker_count
from keras_ad.training.weights import require_weights
from keras_ad.workflows.gathering import gather_scans, write_blanked
from keras_ad.workflows.preprocess import Preprocessed, preprocess_rows, preprocessing_seconds
from keras_ad.workflows.train import Trained, train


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

    `out` becomes a run folder that also holds `manifest.csv` and `preprocessed/`. Only the scans
    that are drawn are preprocessed. Called again, it goes on where it stopped.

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
    settings = settings.model_copy(update={"people": with_classes(settings.people, found.rows)})
    plan = plan_run(found.rows, settings, measured_later=True)
    if not folder.metrics.exists():
        require_weights(settings)
    # All who could be drawn stay in the manifest, so that a scan that fails QC can be replaced.
    everyone = settings.model_copy(update={"people": settings.people.without_sampling()})
    usable = people_for(found.rows, everyone)
    rows = _among(found.rows, usable.rows["scan"])
    excluded = pd.concat([found.excluded, usable.excluded])
    first_drawn = _among(rows, plan.selection.rows["scan"])
    needs_scans = _needs_scans(first_drawn, plan)

    with folder.claimed(settings):
        _write_unless_taken(rows, excluded, manifest, folder)
    write_blanked(found.blanked, manifest)
    say(_expectation(first_drawn if needs_scans else rows[:0], plan, settings, jobs))
    for line in summary.flow(excluded, rows):
        say(line)

    failures = []
    if needs_scans:
        prepared = _preprocess_those_drawn(manifest, settings, jobs)
        manifest, failures = prepared.manifest, prepared.failures
    try:
        trained = train(manifest, folder.path, settings=settings, jobs=jobs)
    except InputError as error:
        raise InputError(*failures, *error.problems) from error
    return replace(trained, failures=failures + trained.failures)


def _among(rows: pd.DataFrame, scans: Iterable[str]) -> pd.DataFrame:
    return rows[rows["scan"].isin(scans)]


def _needs_scans(rows: pd.DataFrame, plan: Plan) -> bool:
    has_images = "image" in rows and rows["image"].notna().any()
    to_measure = "volumes" in plan.inputs and not has_all_volumes(rows)
    return has_images and (plan.needs_images or to_measure)


def _preprocess_those_drawn(manifest: Path, settings: Settings, jobs: int | None) -> Preprocessed:
    """Draw, preprocess, and draw again without the failures, until nobody new is drawn."""
    rows, excluded = read_manifest(manifest), read_exclusions(manifest)
    out, tried = manifest.with_name("preprocessed"), set[str]()
    prepared = Preprocessed(manifest, problems={})
    while True:
        known = with_failures(rows, prepared.problems)
        try:
            drawn = people_for(known, settings)
        except InputError as error:
            raise InputError(*prepared.failures, *error.problems) from error
        if tried.issuperset(drawn.rows["scan"]):
            return prepared
        tried.update(drawn.rows["scan"])
        waiting = pd.concat([excluded, drawn.excluded[~drawn.excluded["scan"].isin(tried)]])
        earlier = prepared.failures
        prepared = preprocess_rows(
            _among(rows, tried), waiting, manifest, out, settings.preprocess, jobs
        )
        for failure in prepared.failures:
            if failure not in earlier:
                say(failure)


def _write_unless_taken(
    rows: pd.DataFrame, excluded: pd.DataFrame, manifest: Path, folder: RunFolder
) -> None:
    # The hash of what we last wrote tells our manifest from one that the user made or edited.
    ours = folder.path / ".manifest-hash"
    before = file_hash(manifest) if manifest.exists() else None
    with atomic(manifest) as draft:
        write_manifest(rows, draft)
        if before != file_hash(draft):
            if before and not (ours.exists() and ours.read_text() == before):
                raise InputError(
                    f"{manifest} was made or changed by you, and `run` would overwrite it. "
                    "Choose another --out, or move it away."
                )
            if folder.has_results:
                raise folder.taken("the people or their values were different")
        write_text(ours, file_hash(draft))
    write_exclusions(excluded, manifest)


def _expectation(scans: pd.DataFrame, plan: Plan, settings: Settings, jobs: int | None) -> str:
    preprocessing = preprocessing_seconds(scans, settings.preprocess, jobs)
    training = training_seconds([plan], worker_count(jobs, settings, len(plan.folds)))
    return (
        f"Expect about {duration(preprocessing + training)}: {duration(preprocessing)} to "
        f"preprocess {len(scans)} scans and {duration(training)} to train. It takes less where "
        "folds stop early or work is already done."
    )
