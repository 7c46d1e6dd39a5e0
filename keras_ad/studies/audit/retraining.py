"""The checks that train the network again, or run it on disturbed images."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.evaluation.checks import rivals
from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import ROBUST_TO, Answer, CannotCheck, Findings
from keras_ad.jobs import Workers
from keras_ad.progress import duration, say
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.folder import RunFolder
from keras_ad.studies.audit import variants
from keras_ad.studies.audit.neighbours import nearest_neighbour_gain
from keras_ad.studies.robustness import perturbed_predictions, robustness_seconds
from keras_ad.training.cost import training_seconds
from keras_ad.training.resources import worker_count
from keras_ad.workflows.pending import Listing, PendingRun
from keras_ad.workflows.training import train_runs

QUICK = "Left out by --quick."


@dataclass(frozen=True)
class Retraining:
    folder: str
    plan: Callable[[Plan], Plan]
    judge: Callable[[Evidence, pd.DataFrame], Answer]
    """From the audited result, and the predictions of the new run."""


def _left_out(origin: str) -> Retraining:
    judge = partial(rivals.holds, how=f"With each {origin} left out of training")
    return Retraining(f"by-{origin}", partial(variants.leaving_out, origin=origin), judge)


RETRAININGS = {
    "shuffled_labels": Retraining(
        "shuffled-labels", variants.with_shuffled_labels, rivals.learns_nothing
    ),
    "slice_split_gain": Retraining("other-split", variants.on_the_other_split, rivals.slice_gain),
    "mri_gain": Retraining(
        "without-mri",
        variants.without_mri,
        partial(rivals.beats, title="the same model without MRI"),
    ),
    "cohort_left_out": _left_out("cohort"),
    "site_left_out": _left_out("site"),
}
SLOW_CHECKS = (*RETRAININGS, "robustness")


def slow_checks(
    findings: Findings,
    evidence: Evidence,
    run: FinishedRun,
    listing: Listing,
    plan: Plan,
    work: Path,
    quick: bool,
    jobs: int | None,
) -> list[str]:
    """Add them to `findings`. Returns a sentence for each job that failed."""
    plans = _possible_plans(findings, evidence, plan)
    has_models = all(run.folder.fold(fold).model.is_file() for fold in plan.folds)
    if not (disturbs := bool(plan.crops) and has_models):
        findings.skip("robustness", "The run's models are gone." if plan.crops else variants.NO_MRI)
    if quick:
        for name in [*plans, *["robustness"] * disturbs]:
            findings.skip(name, QUICK)
        return []

    pending: dict[str, PendingRun] = {}
    failures = []
    for name, variant in plans.items():
        try:
            pending[name] = _pending(listing, variant, RunFolder(work / RETRAININGS[name].folder))
        except InputError as error:  # Such as pretrained weights that are not at hand.
            findings.skip(name, str(error))
            failures.append(f"{work / RETRAININGS[name].folder} was not trained. {error}")
    waiting = [each for each in pending.values() if each.folds_left or not _is_summed_up(each)]
    most = max(len(plan.folds) * disturbs, sum(each.folds_left for each in waiting), 1)
    with Workers(worker_count(jobs, plan.settings, most)) as workers:
        _state_cost(waiting, robustness_seconds(plan, workers.count) * disturbs, workers.count)
        failures += train_runs(waiting, workers, "Training again")
        if disturbs:
            failures += _check_robustness(findings, evidence, run, plan, workers)
    for name, each in pending.items():
        if _is_summed_up(each):
            predictions = FinishedRun.read(each.folder.path).predictions
            findings.ask(name, RETRAININGS[name].judge, evidence, predictions)
        else:
            findings.skip(name, f"A fold of {each.folder.path} failed. Run the audit again.")
    return failures


def _possible_plans(findings: Findings, evidence: Evidence, plan: Plan) -> dict[str, Plan]:
    """The checks that need no new run, or cannot have one, go straight to `findings`."""
    plans = {}
    for name, retraining in RETRAININGS.items():
        if name == "slice_split_gain" and plan.crops and not plan.on_slices:
            findings.ask(name, nearest_neighbour_gain, plan)
        elif name == f"{plan.settings.split.by}_left_out":
            findings.ask(name, rivals.is_left_out, evidence, plan.settings.split.by)
        else:
            try:
                plans[name] = retraining.plan(plan)
            except (CannotCheck, InputError) as error:
                findings.skip(name, str(error))
    return plans


def _pending(listing: Listing, plan: Plan, folder: RunFolder) -> PendingRun:
    if folder.config.exists():
        try:
            folder.require_same(plan.settings)
            folder.require_same_data(plan.fingerprint(), plan.splits["subject"])
        except InputError:
            shutil.rmtree(folder.path)  # From an audit of the run that was here before.
    return PendingRun.of(listing, plan, folder)


def _is_summed_up(run: PendingRun) -> bool:
    return run.folder.metrics.exists() and run.folder.predictions.exists()


def _state_cost(runs: list[PendingRun], disturbing: float, workers: int) -> None:
    costs = {
        f"{run.folder.path.name}, {left} folds": (
            training_seconds([run.plan], workers) * left / len(run.plan.folds)
        )
        for run in runs
        if (left := run.folds_left)
    } | ({"disturbed images, unless they are done": disturbing} if disturbing else {})
    if costs:
        say(f"Expect at most about {duration(sum(costs.values()))}; --quick leaves this out:")
    for what, seconds in costs.items():
        say(f"  {what}: {duration(seconds)}")


def _check_robustness(
    findings: Findings, evidence: Evidence, run: FinishedRun, plan: Plan, workers: Workers
) -> list[str]:
    try:
        disturbed = perturbed_predictions(run, plan, workers)
    except InputError as error:
        findings.skip("robustness", error.problems[0])
        return list(error.problems)
    for title, predictions in disturbed.items():
        fault = title.lower()
        name = ROBUST_TO + fault.replace(" ", "_")
        findings.ask(name, rivals.withstands, evidence, predictions, fault, len(disturbed))
    return []
