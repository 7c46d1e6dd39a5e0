"""The work behind `run`, in a folder that is claimed. Its libraries take seconds to load."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.manifest import (
    exclusions_path,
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
from keras_ad.imaging import overrules
from keras_ad.progress import duration, say
from keras_ad.runs.folder import RunFolder
from keras_ad.runs.records import OTHER_DATA
from keras_ad.settings.study import Settings
from keras_ad.training.cost import training_seconds
from keras_ad.training.resources import worker_count
from keras_ad.training.weights import require_weights
from keras_ad.workflows.gathering import Gathered, write_blanked
from keras_ad.workflows.preprocess import (
    MANIFEST,
    Preprocessed,
    preprocess_rows,
    preprocessing_seconds,
)
from keras_ad.workflows.trained import Trained
from keras_ad.workflows.training import cross_validate

UNFINISHED = (
    "Nothing was trained, since some scans may yet succeed, and would change the folds. Run "
    "again, or mark them as failed in {overrules}."
)


def prepare_and_train(
    found: Gathered,
    manifest: Path,
    scans: Path,
    folder: RunFolder,
    settings: Settings,
    jobs: int | None,
) -> Trained:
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

    folder.require_same(settings)
    _write_unless_taken(rows, excluded, manifest, folder)
    write_blanked(found.blanked, manifest)
    say(_expectation(first_drawn if needs_scans else rows[:0], plan, settings, jobs))
    for line in summary.flow(excluded, rows):
        say(line)

    if not needs_scans:
        return cross_validate(manifest, folder, settings, jobs)
    with ExitStack() as unless_trained:
        # Only after preprocessing is it known whether the finished folds are of these scans.
        for table in (scans / MANIFEST, exclusions_path(scans / MANIFEST)):
            if folder.has_results and table.exists():
                unless_trained.callback(_write_back, table, table.read_bytes())
        prepared = _preprocess_those_drawn(manifest, scans, settings, jobs)
        if prepared.unfinished:
            advice = UNFINISHED.format(overrules=scans / overrules.FILE_NAME)
            return Trained(folder.report, None, [*prepared.failures, advice])
        try:
            trained = cross_validate(prepared.manifest, folder, settings, jobs)
        except InputError as error:
            raise error.after(*prepared.failures) from error
        unless_trained.pop_all()
    return replace(trained, failures=prepared.failures + trained.failures)


def _write_back(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def _among(rows: pd.DataFrame, scans: Iterable[str]) -> pd.DataFrame:
    return rows[rows["scan"].isin(scans)]


def _needs_scans(rows: pd.DataFrame, plan: Plan) -> bool:
    has_images = "image" in rows and rows["image"].notna().any()
    to_measure = "volumes" in plan.inputs and not has_all_volumes(rows)
    return has_images and (plan.needs_images or to_measure)


def _preprocess_those_drawn(
    manifest: Path, out: Path, settings: Settings, jobs: int | None
) -> Preprocessed:
    """Draw, preprocess, and draw again without the failures, until nobody new is drawn."""
    rows, excluded = read_manifest(manifest), read_exclusions(manifest)
    tried = set[str]()
    prepared = Preprocessed(manifest, problems={})
    while True:
        known = with_failures(rows, prepared.problems)
        try:
            drawn = people_for(known, settings)
        except InputError as error:
            raise error.after(*prepared.failures) from error
        if tried.issuperset(drawn.rows["scan"]):
            return prepared
        tried.update(drawn.rows["scan"])
        waiting = pd.concat([excluded, drawn.excluded[~drawn.excluded["scan"].isin(tried)]])
        earlier = prepared.failures
        prepared = preprocess_rows(
            _among(rows, tried), waiting, manifest, out, settings.preprocess, jobs
        )
        if prepared.unfinished:
            return prepared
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
            if before and not (ours.exists() and before in ours.read_text().split()):
                raise InputError(
                    f"{manifest} was made or changed by you, and `run` would overwrite it. "
                    "Choose another --out, or move it away."
                )
            if folder.has_results:
                raise folder.taken(OTHER_DATA)
        # Both, since a kill may come before the draft has taken the old one's place.
        write_text(ours, f"{before} {file_hash(draft)}")
    write_exclusions(excluded, manifest)


def _expectation(scans: pd.DataFrame, plan: Plan, settings: Settings, jobs: int | None) -> str:
    preprocessing = preprocessing_seconds(scans, settings.preprocess, jobs)
    training = training_seconds([plan], worker_count(jobs, settings, len(plan.folds)))
    return (
        f"Expect about {duration(preprocessing + training)}: {duration(preprocessing)} to "
        f"preprocess {len(scans)} scans and {duration(training)} to train. It takes less where "
        "folds stop early or work is already done."
    )
