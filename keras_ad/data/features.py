"""The manifest's columns as numbers that a network or a baseline may see."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import CLINICAL, PAPER_VOLUMES
from keras_ad.cohorts.identity import folded
from keras_ad.cohorts.people.filters import column_called, columns_called
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.volumes import methods, with_preferred_volumes
from keras_ad.errors import InputError
from keras_ad.settings.training import Features

SEX_CODES = {"F": 0.0, "M": 1.0}
# By rising risk, so that the baselines can take the code as a number.
GENOTYPES = ("2/2", "2/3", "3/3", "2/4", "3/4", "4/4")
APOE_CODES = {
    "e4-count": {genotype: genotype.count("4") for genotype in GENOTYPES},
    "genotype": {genotype: code for code, genotype in enumerate(GENOTYPES)},
}
MOST_CATEGORIES = 12
MISSING = "Missing for everyone"
PARTIAL = "Missing for a whole cohort, which they would give away"
MIXED = (
    "Not known to be measured by one method (see the _source columns), which could give away the "
    "cohort"
)
# CDR goes into a diagnosis too, so all of these give the label away under either rule.
RATING = re.compile(r"cdr|cdglobal|sumbox|diagnos|dementia|^dx|^group$", re.IGNORECASE)


def feature_tables(
    rows: pd.DataFrame,
    settings: Features,
    inputs: Sequence[str] = (),
    labels: Sequence[str] = (),
    usual: Sequence[str] = CLINICAL,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The usable `clinical` and `volumes` columns, and notes on those that `inputs` loses.

    The columns in `labels` are features only if the settings name them. If those name no clinical
    columns, it is the `usual` ones.
    """
    rows = with_preferred_volumes(rows)
    rows = _with_apoe_coded(rows, settings)
    clinical = _numbers(rows, settings.clinical, _without(usual, labels), "features.clinical")
    volumes = _numbers(rows, settings.volumes, _without(PAPER_VOLUMES, labels), "features.volumes")
    if settings.divide_by_icv:
        volumes = volumes.div(_numbers(rows, ["icv"], (), "features.divide_by_icv")["icv"], axis=0)
    tables = {"clinical": clinical, "volumes": volumes}

    unusable = dict.fromkeys(clinical.columns[clinical.isna().all()], MISSING)
    for name, values in volumes.items():
        if why := _against_volume(rows, values, name == "icv" or settings.divide_by_icv):
            unusable[name] = why
    usable = {modality: table[_without(table, unusable)] for modality, table in tables.items()}

    lost = [name for key in tables if key in inputs for name in tables[key] if name in unusable]
    notes = [
        f"{why}, and so left out: {_listed(names)}."
        for why in (MISSING, PARTIAL, MIXED)
        if (names := [name for name in lost if unusable[name] == why])
    ]
    if "clinical" in inputs:
        lacking = usable["clinical"].isna().groupby(rows["cohort"]).all()
        notes += [
            f"Nobody in {cohort} has {_listed(names)}, so the network can tell that cohort apart."
            for cohort, lacks in lacking.iterrows()
            if (names := list(lacking.columns[lacks]))
        ]
    if "volumes" in inputs and not usable["volumes"].empty and "volumes_source" in rows:
        sources = rows.loc[usable["volumes"].notna().any(axis=1), "volumes_source"].dropna()
        notes += [f"The volumes are from {source}." for source in sources.unique()]
    return usable, notes


def features_named(rows: pd.DataFrame, names: Sequence[str], settings: Features) -> pd.DataFrame:
    """New rows, coded as a run's clinical features `names` were. What they lack is missing."""
    words: dict[str, list[str]] = defaultdict(list)
    for column, _, word in (name.partition("=") for name in names):
        words[column] += [word] * bool(word)
    table, problems = pd.DataFrame(index=rows.index), []
    for column, cells in columns_called(words, _with_apoe_coded(rows, settings)).items():
        if words[column]:
            given = folded(cells.astype("str"))
            table = table.assign(**_one_hot(column, given, words[column]))
            unread, expected = ~given.isin(words[column]), f"one of {', '.join(words[column])}"
        else:
            numbers = cells.map(SEX_CODES) if column == "sex" else pd.to_numeric(cells, "coerce")
            table[column] = numbers.astype(float)
            unread, expected = ~np.isfinite(table[column]), "a number"
        problems += [
            f"{rows.at[row, 'subject']} has {cell!r} as {column}. Write {expected}, or nothing."
            for row, cell in cells[unread].dropna().items()
        ]
    if problems:
        raise InputError(*problems)
    return table[list(names)]


def category_counts(columns: Iterable[str], settings: Features) -> tuple[int, ...]:
    """For each clinical column, how many codes it has; 0 for a number."""
    counts = {"sex": len(SEX_CODES), "apoe": len({*APOE_CODES[settings.apoe].values()})}
    return tuple(counts.get(name, 2 if "=" in name else 0) for name in columns)


def giving_away(features: Iterable[str], labels: Sequence[str]) -> list[str]:
    """The features that define the label, or are a part of what does."""
    is_rating = any(map(RATING.search, labels))
    columns = dict.fromkeys(name.partition("=")[0] for name in features)
    return [name for name in columns if name in labels or (is_rating and RATING.search(name))]


def _with_apoe_coded(rows: pd.DataFrame, settings: Features) -> pd.DataFrame:
    return rows.assign(apoe=rows["apoe"].map(APOE_CODES[settings.apoe])) if "apoe" in rows else rows


def _against_volume(rows: pd.DataFrame, values: pd.Series, involves_icv: bool) -> str | None:
    measured = rows[values.notna()].reindex(columns=["cohort", "volumes_source", "icv_source"])
    if measured.empty:
        return MISSING
    if methods(measured).nunique() > 1:
        return MIXED
    if involves_icv and measured["icv_source"].nunique(dropna=False) > 1:
        return MIXED
    return PARTIAL if measured["cohort"].nunique() < rows["cohort"].nunique() else None


def _numbers(
    rows: pd.DataFrame, asked: Sequence[str] | None, default: Sequence[str], setting: str
) -> pd.DataFrame:
    if asked is None:
        rows, asked = rows.reindex(columns=["subject", *default]), default
    columns: dict[str, pd.Series] = {}
    problems = Problems()
    for name in asked:
        with problems.caught():
            columns |= _encoded(rows, column_called(name, rows, setting), setting)
    problems.raise_any()
    return pd.DataFrame(columns, index=rows.index, dtype=float)


def _encoded(rows: pd.DataFrame, name: str, setting: str) -> dict[str, pd.Series]:
    cells = rows[name]
    if name == "sex":
        return {name: cells.map(SEX_CODES)}
    numbers = pd.to_numeric(cells, errors="coerce")
    is_word = cells.notna() & ~(numbers.abs() < float("inf"))
    if not is_word.any():
        return {name: numbers}
    words = folded(cells.astype("str"))
    if numbers.notna().any() or words.nunique() > MOST_CATEGORIES:
        first = is_word.idxmax()
        raise InputError(
            f"{setting} names the column {name}, where {rows.at[first, 'subject']} has "
            f"{cells[first]!r}. Write only numbers there, or at most {MOST_CATEGORIES} different "
            "words, or change the setting."
        )
    return _one_hot(name, words, sorted(words.dropna().unique()))


def _one_hot(name: str, cells: pd.Series, words: Iterable[str]) -> dict[str, pd.Series]:
    return {f"{name}={word}": (cells == word).astype(float).where(cells.notna()) for word in words}


def _without(names: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    return [name for name in names if name not in unwanted]


def _listed(names: list[str]) -> str:
    if set(names) >= set(PAPER_VOLUMES):
        names = [*_without(names, PAPER_VOLUMES), "all twelve volumes"]
    return ", ".join(names)
