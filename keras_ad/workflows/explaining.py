"""The work behind `explain`, in a folder that is claimed. Its libraries take seconds to load."""

from collections.abc import Sequence
from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.explanations.sample import Amount, choose_slices
from keras_ad.jobs import Workers
from keras_ad.progress import duration, say
from keras_ad.reports import evidence, importance, map_figures, map_tables, scores
from keras_ad.reports.exhibits import Exhibit, write_exhibits
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cost import explaining_seconds
from keras_ad.training.resources import worker_count
from keras_ad.workflows.explain_folds import measure_evidence, measure_importance
from keras_ad.workflows.explain_slices import PendingMaps
from keras_ad.workflows.restoring import restored_plan

ARRAYS = "maps.npz"
SHUFFLES = 3


def explain_run(
    run: FinishedRun,
    page: Path,
    manifest: str | Path | None,
    shuffles: int | None,
    subjects: Sequence[str],
    counts: dict[str, int],
    jobs: int | None,
) -> list[Exhibit]:
    _check_options(run, [*counts, *["subject"] * bool(subjects)], shuffles)
    amount, shuffles = Amount(**counts), SHUFFLES if shuffles is None else shuffles
    plan = restored_plan(run, manifest, CropStore(run.folder.crops, jobs))
    _require_models(run, plan)
    if plan.settings.recipe == "best":
        exhibits = _of_evidence(run, plan, amount, subjects, jobs)
    elif plan.settings.kind.sees_slices:
        exhibits = _of_slices(run, plan, amount, subjects, page.with_name(ARRAYS), jobs)
    else:
        exhibits = _of_attention(run, plan, shuffles, jobs)
    title = f"What the network of {run.folder.path.resolve().name} relies on"
    write_exhibits(page, title, exhibits, scores.warnings(run.metrics), list(run.config.cohorts))
    return exhibits


def _check_options(run: FinishedRun, for_slices: list[str], shuffles: int | None) -> None:
    kind, is_exact = run.config.settings.kind, run.config.settings.recipe == "best"
    if is_exact and (shuffles is not None or "evaluations" in for_slices):
        raise InputError(
            f"{run.folder.path} is a run of --recipe best, which is explained exactly. "
            "Leave out --shuffles and --evaluations."
        )
    if kind.sees_slices and "mri" not in run.config.inputs and (for_slices or not is_exact):
        raise InputError(
            f"{run.folder.path}: {kind.title} is explained by maps of its slices, and this run "
            "has no MRI. To rank the other inputs, train --model multi-roi on them."
        )
    if kind.sees_slices:
        misplaced, owner = ["shuffles"] * (shuffles is not None), "the multi-ROI network"
    else:
        misplaced, owner = for_slices, "the 2D networks"
    if misplaced:
        raise InputError(
            *(
                f"--{option} is for {owner}, and {run.folder.path} is a run of {kind.title}. "
                "Leave it out."
                for option in misplaced
            )
        )
    if {"subject", "people"} <= {*for_slices}:
        raise InputError("--subject names the people, and --people draws them. Give only one.")


def _require_models(run: FinishedRun, plan: Plan) -> None:
    models = [run.folder.fold(fold).model for fold in plan.folds]
    if gone := [model for model in models if not model.is_file()]:
        raise InputError(
            *(f"{model} is gone. Train the run again to restore it." for model in gone)
        )


def _of_evidence(
    run: FinishedRun, plan: Plan, amount: Amount, subjects: Sequence[str], jobs: int | None
) -> list[Exhibit]:
    chosen = choose_slices(plan, amount, subjects) if plan.on_slices else None
    with Workers(worker_count(jobs, plan.settings, len(plan.folds))) as workers:
        found = measure_evidence(run, plan, workers)
    exhibits: list[Exhibit] = [evidence.evidence_table(found, plan)]
    if chosen is not None:
        exhibits.append(evidence.evidence_on_slices(found, plan, chosen))
    elif plan.crops:
        exhibits.append(evidence.evidence_on_brain(found, plan))
    return exhibits


def _of_attention(run: FinishedRun, plan: Plan, shuffles: int, jobs: int | None) -> list[Exhibit]:
    with Workers(worker_count(jobs, plan.settings, len(plan.folds))) as workers:
        seconds = explaining_seconds(plan, shuffles, workers.count)
        say(f"Expect about {duration(seconds)}, or less where work is already done.")
        found = measure_importance(run, plan, shuffles, workers)
    return [importance.feature_table(found), *importance.of_regions(found, plan)]


def _of_slices(
    run: FinishedRun,
    plan: Plan,
    amount: Amount,
    subjects: Sequence[str],
    arrays: Path,
    jobs: int | None,
) -> list[Exhibit]:
    pending = PendingMaps.of(run, plan, amount, subjects)
    waiting = len(pending.waiting)
    with Workers(worker_count(jobs, plan.settings, waiting)) as workers:
        say(
            f"Slices to explain: {waiting} of {len(pending.rows)}. "
            f"Expect about {duration(pending.seconds(workers.count))}."
        )
        found = pending.finish(workers)
    found.write(arrays, " ".join(scores.warnings(run.metrics)))
    return [
        *(map_figures.person_figure(found, subject) for subject in dict.fromkeys(subjects)),
        map_figures.gradcam_examples(found),
        map_figures.gradcam_means(found),
        *map_figures.shap_examples(found),
        map_figures.shap_means(found),
        *map_tables.atlas_tables(found),
        map_tables.agreement_table(found),
        map_tables.deletion_table(found),
    ]
