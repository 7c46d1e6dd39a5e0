"""From a finished run to what its network relies on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.explanations.sample import Amount, choose_slices
from keras_ad.files import claimed
from keras_ad.jobs import Workers
from keras_ad.progress import duration, say
from keras_ad.reports import evidence, importance, map_figures, map_tables, scores
from keras_ad.reports.exhibits import Exhibit, write_exhibits
from keras_ad.runs.finished import FinishedRun
from keras_ad.training.cost import explaining_seconds
from keras_ad.training.resources import worker_count
from keras_ad.workflows.explain_attention import measure_importance
from keras_ad.workflows.explain_evidence import measure_evidence
from keras_ad.workflows.explain_slices import PendingMaps
from keras_ad.workflows.restoring import restored_plan

PAGE = "explanation.html"
ARRAYS = "maps.npz"
SHUFFLES = 3


@dataclass(frozen=True)
class Explained:
    page: Path
    exhibits: list[Exhibit]


def explain(
    run: str | Path,
    *,
    manifest: str | Path | None = None,
    shuffles: int | None = None,
    subjects: Sequence[str] = (),
    people: int | None = None,
    slices: int | None = None,
    evaluations: int | None = None,
    jobs: int | None = None,
) -> Explained:
    """Show what a run's network relies on, each person by the fold that held them out.

    The multi-ROI network's features and regions are ranked. A 2D network's slices get Grad-CAM++
    and SHAP maps. A run of `--recipe best` gets each input's and each cell's share of its log-odds.
    All goes to `explanation/` in the run folder, and finished work is not repeated.

    Args:
        run: A finished run folder.
        manifest: Where the run's manifest is now, if it has moved.
        shuffles: Multi-ROI: how often each input is shuffled for its permutation importance (3).
        subjects: 2D: the people to explain, in place of a draw.
        people: 2D: how many test people to draw from each class (3).
        slices: 2D: how many slices of each person (3).
        evaluations: 2D: how often SHAP may evaluate the network for one slice (400).
        jobs: Folds or slices at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the run is not finished, its models or data are gone or changed, an option
            is for another network, or a person was not tested.
    """
    finished = FinishedRun.read(Path(run))
    subjects = [subjects] if isinstance(subjects, str) else subjects
    counts = {"people": people, "slices": slices, "evaluations": evaluations}
    given = {name: count for name, count in counts.items() if count is not None}
    _check_options(finished, [*given, *["subject"] * bool(subjects)], shuffles)
    amount, shuffles = Amount(**given), SHUFFLES if shuffles is None else shuffles
    with claimed(finished.folder.path):
        plan = restored_plan(finished, manifest, CropStore(finished.folder.crops, jobs))
        _require_models(finished, plan)
        if plan.settings.recipe == "best":
            exhibits = _of_evidence(finished, plan, amount, subjects, jobs)
        elif plan.settings.kind.sees_slices:
            exhibits = _of_slices(finished, plan, amount, subjects, jobs)
        else:
            exhibits = _of_attention(finished, plan, shuffles, jobs)
        page = finished.folder.explanation / PAGE
        title = f"What the network of {finished.folder.path.resolve().name} relies on"
        warnings = scores.warnings(finished.metrics)
        write_exhibits(page, title, exhibits, warnings, list(finished.config.cohorts))
    return Explained(page, exhibits)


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
    run: FinishedRun, plan: Plan, amount: Amount, subjects: Sequence[str], jobs: int | None
) -> list[Exhibit]:
    pending = PendingMaps.of(run, plan, amount, subjects)
    waiting = len(pending.waiting)
    with Workers(worker_count(jobs, plan.settings, waiting)) as workers:
        say(
            f"Slices to explain: {waiting} of {len(pending.rows)}. "
            f"Expect about {duration(pending.seconds(workers.count))}."
        )
        found = pending.finish(workers)
    found.write(run.folder.explanation / ARRAYS, " ".join(scores.warnings(run.metrics)))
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
