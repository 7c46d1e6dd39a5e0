"""A search: Hyperband and a refinement, on people who are set aside and never tested."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tomli_w

from keras_ad.cohorts.tables.table import write_table
from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.data.splits import split_for_search, split_people
from keras_ad.errors import InputError
from keras_ad.files import write_text
from keras_ad.jobs import Workers
from keras_ad.progress import duration, say
from keras_ad.reports import cells
from keras_ad.reports.stamps import SYNTHETIC
from keras_ad.reports.tables import ResultTable
from keras_ad.settings.search import PAPER_SPACE
from keras_ad.settings.study import Settings
from keras_ad.studies.folder import Identity, require_identity
from keras_ad.studies.hyperband import Candidate, Space, hyperband
from keras_ad.studies.trials import Trial, Trials
from keras_ad.studies.tuned import Tuned
from keras_ad.training import cost
from keras_ad.training.resources import worker_count
from keras_ad.training.weights import require_weights
from keras_ad.workflows.pending import Listing, leaks_of, remarks_on

IDENTITY, TRIALS = "search.json", "trials"


def plan_and_search(manifest: Path, folder: Path, settings: Settings, jobs: int | None) -> Tuned:
    """The work behind `tune`, in a folder that is claimed."""
    listing = Listing.read(manifest)
    settings = listing.completed(settings)
    jobs = worker_count(jobs, settings)
    require_weights(settings)
    _require_ours(folder, settings, data_fingerprint=None)
    plan = listing.plan(settings, CropStore(folder / "crops", jobs))
    for line in remarks_on(plan):
        say(line)
    _require_ours(folder, settings, plan.fingerprint())
    seconds = search_seconds(plan, jobs)
    say(f"Expect about {duration(seconds)}, or less where trials stop early or are done.")
    tuned = search(listing, plan, folder, jobs)
    return replace(tuned, failures=plan.failures + tuned.failures)


def search(listing: Listing, plan: Plan, folder: Path, jobs: int) -> Tuned:
    settings, aside, space = plan.settings, _set_aside(plan), _space(plan.settings)
    folder.mkdir(exist_ok=True)
    _require_ours(folder, settings, plan.fingerprint())
    write_table(aside.splits, folder / "splits.csv")
    with Workers(jobs, single_use=True) as workers:
        trials = Trials(aside, folder / TRIALS, workers)
        hyperband(
            space,
            settings.training.epochs,
            settings.search.factor,
            settings.seed,
            lambda candidates: [trial.score for trial in trials.run(candidates, "Hyperband")],
        )
        found = _best(trials)
        if settings.search.refine and not found.failure:
            trials.run(list(_near(found.candidate, space)), "Refinement")
    write_table(trials.table(), folder / "trials.csv")
    failures = [
        f"Trial {f.path.name} failed. {t.failure}" for f, t in trials.done.items() if t.failure
    ]
    if found.failure:
        return Tuned(None, None, "", [*failures, "No trial succeeded."])

    refined = _best(trials)
    best = _never_testing(aside, settings).changed(refined.candidate.values)
    write_text(folder / "best.toml", tomli_w.dumps(best.not_default()))
    table = _table(space, found, refined, trials)
    table.write(folder)
    words = [listing.path, "--config", folder / "best.toml", "--out", "RUN"]
    return Tuned(best, table, f"keras-ad train {shlex.join(map(str, words))}", failures)


def search_seconds(plan: Plan, jobs: int) -> float:
    """If no trial stops early. Raises whatever would stop the search."""
    settings, aside, space = plan.settings, _set_aside(plan), _space(plan.settings)
    epochs: list[int] = []

    def note(candidates: list[Candidate]) -> list[float]:
        epochs.extend(candidate.epochs for candidate in candidates)
        return [0] * len(candidates)

    hyperband(space, settings.training.epochs, settings.search.factor, settings.seed, note)
    epochs += [settings.training.epochs] * 4 * settings.search.refine
    starting = (cost.SECONDS_TO_START_A_WORKER + cost.SECONDS_TO_START_A_FOLD) * len(epochs) / jobs
    return starting + sum(epochs) * cost.epoch_seconds(aside, jobs)


def _require_ours(folder: Path, settings: Settings, data_fingerprint: str | None) -> None:
    identity = Identity(purpose="a search", settings=settings, data_fingerprint=data_fingerprint)
    require_identity(folder / IDENTITY, identity, (folder / TRIALS).exists())


def _set_aside(plan: Plan) -> Plan:
    settings, selection = plan.settings, plan.selection
    if settings.split.by == "slice":
        raise InputError("A search splits by person, or it would reward leaking. Remove --split.")
    if settings.regions.by_fold:
        raise InputError(
            "regions.by_fold was chosen on people whom a search must not see. Unset it."
        )
    aside = replace(
        plan, splits=split_for_search(selection.rows, settings.search.share, settings.seed)
    )
    # Find out now if too few people would be left to test.
    split_people(
        selection.rows, selection.classes, _never_testing(aside, settings).split, settings.seed
    )
    return aside


def _never_testing(aside: Plan, settings: Settings) -> Settings:
    seen = {*settings.split.never_test, *aside.splits["subject"]}
    return settings.changed({"split.never_test": sorted(seen)})


def _space(settings: Settings) -> Space:
    space, problems = PAPER_SPACE | settings.search.own_space, []
    if "dropout" not in (*settings.kind.options, *settings.search.network):
        del space["network.dropout"]
    for name, values in space.items():
        for value in values:
            try:
                settings.changed({name: value})
            except InputError as error:
                problems.append(f"In search.{name}: {error}")
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return space


def _best(trials: Trials) -> Trial:
    """Of those with the most epochs: a short trial's high score on few people is mostly luck."""
    return max(
        trials.done.values(),
        key=lambda trial: (not trial.failure, trial.candidate.epochs, trial.score),
    )


def _near(best: Candidate, space: Space) -> Iterator[Candidate]:
    """Between the values of the space, for the two settings that are continuous."""
    steps = {
        "training.learning_rate": lambda rate: [rate / 2, rate * 2],
        "network.dropout": lambda rate: [max(rate - 0.05, 0), min(rate + 0.05, 0.95)],
    }
    for name, step in steps.items():
        if len(space.get(name, ())) > 1:
            for value in step(best.values[name]):
                yield replace(best, values=best.values | {name: float(f"{value:.6g}")})


def _table(space: Space, found: Trial, refined: Trial, trials: Trials) -> ResultTable:
    stages = {"Hyperband": found, "Refined": refined}
    rows = [
        {"Setting": name, "Tried": ", ".join(map(str, values))}
        | {stage: str(trial.candidate.values[name]) for stage, trial in stages.items()}
        for name, values in space.items()
    ]
    budgets = sorted({trial.candidate.epochs for trial in trials.done.values()})
    kept = {stage: trial.folder.kept_epoch() for stage, trial in stages.items()}
    rows += [
        {"Setting": "training.epochs", "Tried": ", ".join(map(str, budgets))}
        | {stage: str(trial.candidate.epochs) for stage, trial in stages.items()},
        {"Setting": "Validation accuracy (%)", "Tried": ""}
        | {stage: cells.in_units(kept[stage]["val_accuracy"], "accuracy") for stage in kept},
        {"Setting": "Validation loss", "Tried": ""}
        | {stage: cells.number(kept[stage]["val_loss"], 4) for stage in kept},
    ]
    roles = trials.plan.splits["role"].value_counts()
    note = (
        f"Trials: {len(trials.done)}, trained on {roles['train']} people and validated on "
        f"{roles['validation']}. The best of many validation scores is too high: it is no result. "
        "best.toml has the refined settings, and keeps these people out of every test fold."
    )
    stamp = " ".join([SYNTHETIC] * trials.plan.is_synthetic + leaks_of(trials.plan))
    return ResultTable("settings", "Search space and selected values", rows, note, stamp)
