"""From a paper's experiments and a manifest to tables, figures and one page."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import CLINICAL
from keras_ad.cohorts.tables.table import write_table
from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.files import claimed, fingerprint
from keras_ad.jobs import Workers
from keras_ad.progress import duration, say
from keras_ad.reports.exhibits import Exhibit, write_gathered, written
from keras_ad.reports.stamps import SYNTHETIC
from keras_ad.settings.study import Settings, flattened, settings_over
from keras_ad.studies.design import Changes, Experiment, Paper, ScaleName, Variant
from keras_ad.studies.folder import Identity, StudyFolder, require_identity
from keras_ad.studies.search import search_seconds
from keras_ad.studies.study import Study
from keras_ad.training.resources import worker_count
from keras_ad.workflows.pending import Listing, leaks_of, remarks_on

LONGEST_SETTING_SHOWN = 60
MOST_RUNS_NAMED = 8
NOT_ASKED_FOR = "Not asked for by --only."


@dataclass
class Reproduced:
    page: Path
    stamp: str
    """The scale, and any warning, as printed on each table and figure."""
    exhibits: list[Exhibit] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What the data did not allow, and why."""
    failures: list[str] = field(default_factory=list)


def reproduce(
    paper: Paper,
    experiments: Sequence[Experiment],
    manifest: str | Path,
    out: str | Path,
    *,
    scale: ScaleName = "paper",
    config: str | Path | None = None,
    changes: Changes | None = None,
    only: Sequence[str] = (),
    jobs: int | None = None,
) -> Reproduced:
    """Train what the experiments need and `out` still lacks, then write their results.

    The settings are the paper's protocol, changed by the scale, by `config` and by `changes`. With
    `only`, a run that a table can do without is left out unless its title contains one of these.

    Raises:
        InputError: If the input is bad, allows none of the experiments, or `out` holds a study
            with other settings or data.
    """
    listing, folder = Listing.read(Path(manifest)), StudyFolder(Path(out))
    protocol = {"people.with_image": True, **paper.protocol, **paper.scales[scale].changes}
    settings = listing.completed(settings_over(protocol, config, changes or {}))
    if settings.recipe == "best":
        raise InputError("A paper's tables are of its own recipe. Use `train --recipe best`.")
    identity = Identity(purpose=f"{paper.title} at scale {scale}", settings=settings)
    with claimed(folder.path), Workers(worker_count(jobs, settings)) as workers:
        require_identity(folder.identity, identity, folder.has_results)
        store = CropStore(folder.crops, jobs, every_pair=True)
        plan = listing.plan(settings, store)
        identity.data_fingerprint = _all_that_tables_show(plan)
        require_identity(folder.identity, identity, folder.has_results)
        write_table(plan.splits, folder.splits)
        write_table(pd.concat([listing.excluded, plan.selection.excluded]), folder.excluded)
        for line in remarks_on(plan):
            say(line)

        study = Study(listing, plan, paper.scales[scale], folder, store, workers)
        study.impossible |= dict.fromkeys(_not_asked_for(experiments, only), NOT_ASKED_FOR)
        warnings = [
            _scale(scale, study, settings_over(protocol, None, {})),
            *[SYNTHETIC] * plan.is_synthetic,
            *leaks_of(plan),
        ]
        made = Reproduced(folder.page, " ".join(warnings))
        for experiment in _train_for(experiments, study, made):
            _make(experiment, study, made)
        cohorts = list(plan.selection.people_by_cohort().index)
        remarks = [paper.source, plan.selection.rule, *plan.failures, *plan.notes]
        write_gathered(folder.page, paper.title, folder.entries(), warnings, cohorts, remarks)
    made.failures = plan.failures + study.failures
    return made


def _all_that_tables_show(plan: Plan) -> str:
    """The baselines and the demographics use columns that the network may not."""
    people = plan.selection.rows.reindex(columns=["cohort", *CLINICAL])
    tables = [table.to_dict("list") for table in (people, *plan.tables.values())]
    return fingerprint(plan.fingerprint(), tables)


def _not_asked_for(experiments: Sequence[Experiment], only: Sequence[str]) -> list[Variant]:
    needed = {variant for experiment in experiments for variant in experiment.needs}
    wanted = {variant for experiment in experiments for variant in experiment.wants}
    # Without one of these, a run would be made on other settings under the same title.
    needed |= {each for v in needed | wanted if v.choice for each in v.choice.among}
    optional = wanted - needed
    asked = {text: {v for v in optional if text.lower() in v.title.lower()} for text in only}
    if unknown := [text for text in asked if not asked[text]]:
        titles = "; ".join(sorted(variant.title for variant in optional)) or "none"
        raise InputError(f"--only {unknown[0]} is in no optional run's title. Those are: {titles}.")
    return list(optional.difference(*asked.values())) if only else []


def _scale(name: str, study: Study, usual: Settings) -> str:
    ours, theirs = flattened(study.plan.settings), flattened(study.listing.completed(usual))
    changed = [f"{key}={json.dumps(ours[key])}" for key in ours if ours[key] != theirs[key]]
    own = ", ".join(textwrap.shorten(text, LONGEST_SETTING_SHOWN) for text in changed)
    return f"Scale {name}: {study.scale.meaning}." + f" Changed here: {own}." * bool(own)


def _train_for(
    experiments: Sequence[Experiment], study: Study, made: Reproduced
) -> list[Experiment]:
    """Say what it will cost, and train. Returns the experiments that the data allow."""
    possible, variants, seconds = [], [], 0.0
    for experiment in experiments:
        try:
            needed = study.prepare(experiment.needs)
            if reasons := [study.impossible[v] for v in experiment.needs if v in study.impossible]:
                raise InputError(reasons[0])
            needed += study.prepare(experiment.wants)
            if experiment.wants and not needed:
                raise InputError(study.impossible[experiment.wants[0]])
            if experiment.searches:
                seconds += search_seconds(study.plan, study.workers.count)
        except InputError as error:
            made.left_out.append(f"{experiment.title} Left out. {' '.join(error.problems)}")
            entry = {
                "name": experiment.name,
                "title": experiment.title,
                "note": f"Left out. {error}",
            }
            if len(experiments) > 1 and not study.folder.section(experiment.name).exists():
                study.folder.write_section(experiment.name, [entry])
            continue
        possible.append(experiment)
        variants += needed
    if not possible:
        raise InputError(*made.left_out)
    explained = {variant for experiment in possible for variant in experiment.explains}
    seconds += sum(map(study.explaining_seconds, explained))
    runs, training = study.cost(variants)
    say(made.stamp)
    say(
        f"Runs to train: {runs}. Expect about {duration(training + seconds)}, or less where folds "
        "stop early or work is already done."
    )
    study.train(variants)
    return possible


def _make(experiment: Experiment, study: Study, made: Reproduced) -> None:
    try:
        exhibits = list(experiment.make(study))
    except InputError as error:
        study.failures.append(f"{experiment.title} Not made. {error}")
        return
    entries = written(exhibits, study.folder.path, made.stamp)
    without = defaultdict(list)
    for variant in filter(study.impossible.__contains__, experiment.wants):
        without[study.impossible[variant]].append(variant.title)
    for reason, titles in without.items():
        named = "; ".join(titles) if len(titles) <= MOST_RUNS_NAMED else f"{len(titles)} runs"
        made.left_out.append(f"{experiment.title} Without {named}. {reason}")
        entries[0]["note"] += f" Without {named}. {reason}"
    study.folder.write_section(experiment.name, entries)
    made.exhibits += exhibits
