"""Who trains, who validates and who is tested. People are split, never their scans."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from keras_ad.errors import InputError
from keras_ad.settings.training import Splitting

LINKING = ("voxel_hash", "same_head_as")
HOLDOUT_PARTS = 10
SEARCH_VALIDATION_SHARE = 1 / 3


def split_people(
    rows: pd.DataFrame, classes: Sequence[str], settings: Splitting, seed: int
) -> pd.DataFrame:
    """Give each person a role in each fold: `subject, repeat, fold, role`.

    `rows` has a `subject` and a `label` for each scan. People who share a value in one of its
    optional columns `LINKING` stay on one side. Folds are numbered from 1, and on through the
    repeats.
    """
    unit_of, units = _units(rows)
    is_testable = ~units.index.isin(unit_of[unit_of.index.isin(settings.never_test)])
    testable = units[is_testable]
    _check(rows, testable, classes, settings)
    folds: list[pd.DataFrame] = []
    for repeat in range(1, settings.repeats + 1):
        rng = np.random.default_rng([seed, repeat])
        for _, tested in _test_sets(testable, settings, rng):
            roles = pd.Series("train", units.index)
            roles[testable.index[tested]] = "test"
            # An untested person of the tested cohort or site must not train either.
            is_near = units[settings.by].isin(testable[settings.by].iloc[tested])
            roles = roles.mask(is_near & ~is_testable)
            _check_enough_remain(units, roles, classes, settings)
            rest = units[roles == "train"]
            share = 1 / (HOLDOUT_PARTS - 1) if settings.holdout else settings.validation_share
            roles[_drawn(rest, share, rng)] = "validation"
            number = len(folds) + 1
            roles = _thinned(roles, units["label"], settings.training_share, [seed, repeat, number])
            folds.append(_fold(unit_of.map(roles), repeat, number))
    return pd.concat(folds, ignore_index=True)


def split_slices(
    slices: pd.DataFrame, classes: Sequence[str], settings: Splitting, seed: int
) -> pd.DataFrame:
    """As if each `slice` were a person, which puts everyone on both sides."""
    untested = slices.loc[_are_linked_with(slices, settings.never_test), "slice"]
    settings = settings.model_copy(update={"by": "subject", "never_test": tuple(untested)})
    as_people = slices[["slice", "label"]].rename(columns={"slice": "subject"})
    splits = split_people(as_people, classes, settings, seed)
    owners = slices.set_index("slice")["subject"]
    return splits.assign(slice=splits["subject"], subject=splits["subject"].map(owners))


def split_for_search(rows: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """One fold without test people, on a share of each class. The others have no row."""
    unit_of, units = _units(rows)
    rng = np.random.default_rng([seed, 0])
    aside = units.loc[_drawn(units, share, rng)]
    counts = aside["label"].value_counts()
    if counts.min() < 2:
        raise InputError(
            f"search.share {share} sets aside 1 person of class {counts.idxmin()}, too few to "
            "train and validate on. Raise it, or add people."
        )
    roles = pd.Series("train", aside.index)
    roles[_drawn(aside, SEARCH_VALIDATION_SHARE, rng)] = "validation"
    return _fold(unit_of.map(roles), repeat=1, number=1)


def _units(rows: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Each person's unit, and a row for each unit."""
    unit_of = inseparable(rows).groupby(rows["subject"]).first()
    return unit_of, rows.groupby(rows["subject"].map(unit_of)).first()


def _fold(roles: pd.Series, repeat: int, number: int) -> pd.DataFrame:
    return pd.DataFrame({"repeat": repeat, "fold": number, "role": roles.dropna()}).reset_index()


def _thinned(roles: pd.Series, labels: pd.Series, share: float, seed: list[int]) -> pd.Series:
    """That share of each class's training and validation units, always in the same order."""
    shuffled = roles.sample(frac=1, random_state=np.random.default_rng(seed))
    groups = shuffled.groupby([shuffled, labels])
    kept = groups.cumcount() < (groups.transform("size") * share).round().clip(lower=1)
    return roles.where(kept | (roles == "test"))


def inseparable(rows: pd.DataFrame) -> pd.Series:
    """A number for each scan, shared by all that a person, an image or a head links together."""
    people, _ = pd.factorize(rows["subject"], sort=True)
    shared = (rows.get(name, rows["subject"]).fillna(rows["subject"]) for name in LINKING)
    first_owners = [pd.Series(people).groupby(by.to_numpy()).transform("first") for by in shared]
    links = (np.tile(people, len(LINKING)), np.concatenate(first_owners))
    return pd.Series(_groups(people.max() + 1, links)[people], rows.index)


def same_head_as(rows: pd.DataFrame, alike: pd.DataFrame) -> pd.Series:
    """For each scan, the first by name of the subjects whom these pairs link with its own."""
    people, names = pd.factorize(rows["subject"])
    links = (names.get_indexer(alike["subject_a"]), names.get_indexer(alike["subject_b"]))
    return rows["subject"].groupby(_groups(len(names), links)[people]).transform("min")


def _groups(count: int, links: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    graph = coo_array((np.ones(len(links[0])), links), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _are_linked_with(rows: pd.DataFrame, subjects: Sequence[str]) -> pd.Series:
    """Whether each scan is of one of these people, under their ID or another."""
    units = inseparable(rows)
    return units.isin(units[rows["subject"].isin(subjects)])


def _test_sets(
    units: pd.DataFrame, settings: Splitting, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if settings.holdout:
        is_tested = units.index.isin(_drawn(units, 1 / HOLDOUT_PARTS, rng))
        return iter([(np.flatnonzero(~is_tested), np.flatnonzero(is_tested))])
    shuffled = {"shuffle": True, "random_state": rng.integers(2**31)}
    if settings.by == "subject":
        return StratifiedKFold(settings.folds, **shuffled).split(units, units["label"])
    groups = units[settings.by]
    few = groups.nunique() <= settings.folds
    splitter = LeaveOneGroupOut() if few else StratifiedGroupKFold(settings.folds, **shuffled)
    return splitter.split(units, units["label"], groups)


def _drawn(units: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.Index:
    drawn = [
        members.sample(max(1, round(len(members) * share)), random_state=rng)
        for _, members in units.groupby("label")
    ]
    return pd.concat(drawn).index


def _check(
    rows: pd.DataFrame, units: pd.DataFrame, classes: Sequence[str], settings: Splitting
) -> None:
    counts = units["label"].value_counts().reindex(classes, fill_value=0)
    testable = " whom no search has seen" if settings.never_test else ""
    problems = [
        f"Class {label} has {count} people{testable}, fewer than the {settings.folds} folds. "
        "Lower --folds, choose another --task, or add people."
        for label, count in counts.items()
        if count < settings.folds and settings.by != "cohort" and not settings.holdout
    ]
    groups = rows.reindex(columns=[settings.by])[settings.by]
    if settings.by != "subject" and (groups.nunique() < 2 or groups.isna().any()):
        problems.append(
            f"--split {settings.by} needs a {settings.by} for every scan and at least two of them, "
            f"but the manifest has {groups.nunique()} and {groups.isna().sum()} scans without. "
            f"Fill in the column {settings.by}, or use --split subject."
        )
    if problems:
        raise InputError(*problems)


def _check_enough_remain(
    units: pd.DataFrame, roles: pd.Series, classes: Sequence[str], settings: Splitting
) -> None:
    counts = units.loc[roles == "train", "label"].value_counts().reindex(classes, fill_value=0)
    if counts.min() < 2:
        tested = ", ".join(units.loc[roles == "test", settings.by].unique()[:3])
        raise InputError(
            f"With {settings.by} {tested} set aside for testing, class {counts.idxmin()} has "
            f"{counts.min()} people left, too few to train and validate on. Add people, or change "
            "--split or --folds."
        )
