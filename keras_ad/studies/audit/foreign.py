"""A result of other software, read from a manifest, its splits and its predictions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import CLINICAL, COLUMNS, VOLUMES
from keras_ad.cohorts.manifest import parse_manifest
from keras_ad.cohorts.sources.extra.columns import with_our_names
from keras_ad.cohorts.sources.roster import Roster
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import Table
from keras_ad.data.features import RATING, feature_tables, giving_away
from keras_ad.errors import InputError
from keras_ad.evaluation.checks.evidence import IMAGE, Evidence
from keras_ad.evaluation.checks.findings import some_of
from keras_ad.evaluation.predictions import by_person
from keras_ad.settings.training import Features, Splitting
from keras_ad.studies.audit import foreign_classes as fc
from keras_ad.studies.audit import foreign_tables as ft
from keras_ad.workflows.evidence import baseline_values, clean_baselines, image_flags, side_by_side

FILES = ("manifest", "splits", "predictions")
ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".txt")
MEASURES = (*CLINICAL, "faq", "apoe", "education", *VOLUMES)
RATINGS = ("cdr", "diagnosis")
NEW_FOLDS = 5

Named = str | Path | None


@dataclass(frozen=True)
class Result:
    evidence: Evidence
    rows: pd.DataFrame
    """The manifest's, of everyone who took part."""
    notes: list[str]
    """How the files were understood."""


def read_result(
    source: Path,
    manifest: Named,
    splits: Named,
    predictions: Named,
    features: str | Sequence[str] | None,
) -> Result:
    paths = _paths(source, dict(zip(FILES, (manifest, splits, predictions), strict=True)))
    tables = {p: ft.read_any(p, p == paths["manifest"]) for p in dict.fromkeys(paths.values())}
    listed = with_our_names(tables[paths["manifest"]])
    rows = _manifest_rows(listed, paths["manifest"])
    roster = Roster(rows)
    placed = {
        path: ft.placed(table, ft.subjects_of(table, roster, paths["manifest"]))
        for path, table in tables.items()
    }
    path, notes = paths["predictions"], list[str]()
    says_roles = [p for p in paths.values() if placed[p][["role", "fold"]].notna().any(axis=None)]
    split_file = paths.get("splits", next(iter(says_roles), None))
    roles = ft.as_splits(placed[split_file], split_file) if split_file else None
    if split_file and placed[split_file]["role"].isna().all():
        notes.append(
            "With no column of roles, a row's fold tested it and the others trained on it."
        )

    labels = _labels(rows, tables[path], placed[path]["subject"], notes)
    given = placed[path].assign(label=placed[path]["subject"].map(labels))
    predicted = fc.read_probabilities(tables[path], given["label"], path)
    given = _held_out(given.join(predicted.probabilities, how="inner"), roles, path, notes)
    if unlabelled := list(given.loc[given["label"].isna(), "subject"].unique()):
        raise InputError(
            f"{path}: no label for {some_of(unlabelled)}. Give it a column label, or give them a "
            "cdr or a diagnosis in the manifest."
        )
    tested = given if roles is None else roles[roles["role"] == "test"]
    if unscored := sorted({*tested["subject"]} - {*given["subject"]}):
        notes.append(f"Tested, but without a prediction: {some_of(unscored)}.")
    if roles is not None:  # A person's mean, below, keeps only one of the folds that tested them.
        roles = pd.concat([roles, given[["subject", "repeat", "fold"]].assign(role="test")])
    numbers = ft.fold_numbers(given if roles is None else roles)
    evidence = Evidence(
        predicted.classes,
        by_person(ft.numbered(given, numbers), predicted.classes),
        None if roles is None else ft.numbered(roles, numbers).drop_duplicates(),
        inputs_are_known=features is not None,
    )
    if len(predicted.columns) == 1:
        ((name, column),) = predicted.columns.items()
        notes.append(f"{tables[path].headings[column]} was read as the probability of {name}.")
    took_part = rows["subject"].isin(pd.concat([given, roles])["subject"])
    rows = rows[took_part].reset_index(drop=True)
    ours = {
        *chain(*ft.HEADINGS.values()),
        *[*predicted.columns.values()] * (path == paths["manifest"]),
    }
    others = [
        heading
        for name, heading in listed.headings.items()
        if name not in {*COLUMNS, *ours} and not fc.is_a_prediction(name, predicted.classes)
    ]
    labelled = rows.assign(label=rows["subject"].map(labels))
    labelled = labelled[labelled["label"].isin(predicted.classes)].reset_index(drop=True)
    return Result(_with_people(evidence, labelled, features, others), rows, notes)


def _paths(source: Path, named: dict[str, Named]) -> dict[str, Path]:
    """The splits may be absent, and the manifest may carry the predictions."""
    if source.is_dir():
        files = [file for file in sorted(source.iterdir()) if file.suffix.lower() in ENDINGS]
        found = {file.stem.lower(): file for file in reversed(files)}
    elif named["manifest"]:
        raise InputError(f"{source} is the manifest, so leave --manifest out.")
    else:
        found = {"manifest": source}
    paths = {name: Path(path) for name in FILES if (path := named[name] or found.get(name))}
    if "manifest" not in paths:
        raise InputError(
            f"{source}: neither a finished run nor a folder with a manifest.csv. Name the --out of "
            "`train` or `run`, or a manifest with --splits and --predictions."
        )
    return paths | {"predictions": paths.get("predictions", paths["manifest"])}


def _manifest_rows(table: Table, path: Path) -> pd.DataFrame:
    """A repeated person or image is no error here: the audit is there to find such things."""
    kept = {name: name for name in ft.HEADINGS if name in table.headings}
    rows, _ = parse_manifest(Table(table.cells, {**table.headings, **kept}), path)
    if problems := rows.pop(FAULTS).dropna().to_list():
        raise InputError(*problems)
    rows = rows[~rows.filter(["scan", "subject", "image"]).duplicated()].reset_index(drop=True)
    copy = rows.groupby("scan").cumcount()
    return rows.assign(scan=rows["scan"].where(copy == 0, rows["scan"] + "#" + copy.astype("str")))


def _labels(rows: pd.DataFrame, table: Table, subjects: pd.Series, notes: list[str]) -> pd.Series:
    """By person: the predictions' own, else the manifest's, else from CDR or the diagnosis."""
    rated, task = fc.rated_labels(rows, table, rows["subject"].isin(subjects))
    sources = {
        "predictions": (table.cells.get("label"), subjects),
        "manifest": (rows.get("label"), rows["subject"]),
        "ratings": (rated, rows["subject"]),
    }
    given = {
        source: fc.class_names(cells).groupby(people.to_numpy())
        for source, (cells, people) in sources.items()
        if cells is not None and cells.notna().any()
    }
    if not given:
        return pd.Series(dtype="str")
    (source, by_subject), *others = given.items()
    labels = by_subject.last()
    if source == "ratings":
        notes.append(f"The labels are from the manifest's CDR or diagnosis, as for --task {task}.")
    if changing := list(labels.index[by_subject.nunique() > 1]):
        notes.append(f"People with several labels count under their last: {some_of(changing)}.")
    # The training people's labels, from a source that agrees on everyone else.
    for _, other in others:
        names = pd.DataFrame({"theirs": other.last(), "ours": labels}).dropna().drop_duplicates()
        if names["theirs"].is_unique:
            labels = labels.combine_first(other.last().map(names.set_index("theirs")["ours"]))
    return labels


def _held_out(
    given: pd.DataFrame, roles: pd.DataFrame | None, path: Path, notes: list[str]
) -> pd.DataFrame:
    """The predictions that count as tests, each with the repeat and the fold that made it."""
    if given["role"].notna().any():
        tested_role = "test" if (given["role"] == "test").any() else "validation"
        given = given[given["role"] == tested_role]
    if given.empty:
        raise InputError(f"{path}: no tested person has a probability. Fill in those cells.")
    if roles is None:
        return given.fillna({"repeat": "", "fold": ""})
    keys = [k for k in ("repeat", "fold") if given[k].notna().all() and (roles[k] != "").all()]
    given = given.drop(columns=[key for key in ("repeat", "fold") if key not in keys])
    folds = roles[["repeat", "fold"]].drop_duplicates()
    for key in keys:
        if not (unknown := given.loc[~given[key].isin(folds[key]), key]).empty:
            raise InputError(
                f"{unknown.index[0]}: the splits have no {key} {unknown.iloc[0]}, only "
                f"{some_of(folds[key].unique())}. Number them alike in both files."
            )
    tests = roles.loc[roles["role"] == "test", ["subject", "repeat", "fold"]].drop_duplicates()
    given = given.merge(tests, "left", on=["subject", *keys], indicator="side")
    untested = given["side"] == "left_only"

    def turns(rows: pd.DataFrame) -> set[tuple[str, ...]]:
        return set(rows[["subject", *keys]].itertuples(index=False, name=None))

    # A stray few were tested by a model that had seen them. A whole set is there for another use.
    for group in (["train"], ["validation"], ["train", "validation"]):
        whole = turns(roles[roles["role"].isin(group)]) - turns(tests)
        if whole and whole == turns(given[untested]):
            notes.append(f"The predictions for the {' and '.join(group)} people were left out.")
            return given[~untested]
    strays = given[untested].drop(columns=[k for k in ("repeat", "fold") if k not in keys])
    seen = roles[["subject", "repeat", "fold"]].drop_duplicates(["subject", *keys])
    strays = strays.merge(seen, "left", on=["subject", *keys])
    if absent := list(strays.loc[strays[["repeat", "fold"]].isna().any(axis=1), "subject"]):
        raise InputError(f"{path}: the splits have no role for {some_of(absent)}. Add them there.")
    return pd.concat([given[~untested], strays])


def _with_people(
    evidence: Evidence, rows: pd.DataFrame, features: str | Sequence[str] | None, others: list[str]
) -> Evidence:
    if features is None:
        candidates = [name for name in (*MEASURES, *others) if name in rows]
        columns = [rows[[]]]
        for name in filter(lambda name: not RATING.search(name), candidates):
            with suppress(InputError):  # Free text, or dates.
                columns.append(_coded(rows, [name]))
        seen = pd.concat(columns, axis=1)
    else:
        names = features.split(",") if isinstance(features, str) else features
        seen = _coded(rows, [name.strip() for name in names if name.strip() not in ("", "none")])
    usual = side_by_side(feature_tables(rows, Features())[0])
    values = baseline_values(rows, usual if features is None or seen.empty else seen, ())
    smallest = rows.drop_duplicates("subject")["label"].value_counts().min()
    folds, repeats = max(2, min(NEW_FOLDS, smallest)), evidence.predictions["repeat"].max()
    baselines = clean_baselines(evidence, rows, values, Splitting(folds=folds, repeats=repeats))
    defining = giving_away(seen, RATINGS)
    if "image" in rows:
        seen = seen.assign(**{IMAGE: image_flags(rows)})
    return evidence.with_people(rows, seen, baselines, defining)


def _coded(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    try:
        return feature_tables(rows, Features(clinical=tuple(names), volumes=()))[0]["clinical"]
    except InputError as error:
        problems = (
            problem.replace("features.clinical", "--features") for problem in error.problems
        )
        raise InputError(*problems) from error
