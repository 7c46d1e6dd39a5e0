"""Other software's labels and probabilities, however its columns and classes are called."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.identity import folded, natural_order
from keras_ad.cohorts.people.labels import MOST_CLASSES, label_scans
from keras_ad.cohorts.tables.cells import Quantity, letters_and_digits
from keras_ad.cohorts.tables.table import Table
from keras_ad.errors import InputError
from keras_ad.evaluation.predictions import probability_columns
from keras_ad.settings.people import People, Task

OF_A_CLASS = re.compile(
    r"(?:y_)?(?:p|prob|proba|probability|score|pred)(?:_class)?(?:[_(]|(?=\d))(.+?)\)?"
)
# The likeliest first: beside a probability, `prediction` is the class that was called.
OF_THE_POSITIVE = (
    *("probability", "prob", "proba", "p", "y_prob", "y_proba", "y_score", "pred_prob"),
    *("predicted_probability", "prediction", "pred", "y_pred", "score"),
)
OF_A_MODEL = re.compile(r"(y_?)?(pred|predicted|prediction|logit)s?(_.*)?")
IN_ORDER = ("CN", "MCI", "impaired", "AD")
NEGATIVES = ("cn", "0", "false", "no", "negative", "healthy", "nondemented")
PROBABILITY = Quantity(0, 1, "a probability")
SUM_TOLERANCE = 0.02


@dataclass(frozen=True)
class Predicted:
    classes: tuple[str, ...]
    probabilities: pd.DataFrame
    """A `p_` column for each class."""
    columns: dict[str, str]
    """Those of the table that were read, by class."""


def class_names(cells: pd.Series) -> pd.Series:
    """`ad` and `Alzheimer's` are AD, `1.0` is 1, and case does not count."""
    text = cells.astype("str").str.replace(r"\.0+$", "", regex=True)
    first_spelling = text.groupby(folded(text).to_numpy()).transform("first")
    return KINDS["diagnosis"].parse(text).fillna(first_spelling)


def rated_labels(rows: pd.DataFrame, table: Table, tested: pd.Series) -> tuple[pd.Series, Task]:
    """From CDR or the diagnosis, for the task that the columns and the tested people imply."""
    named = _columns_by_class(table, IN_ORDER)
    task: Task = "three-class"
    if "mci" not in named:
        has_mci = (label_scans(rows, People(task=task))["label"] == "MCI")[tested].any()
        task = "impaired-vs-cn" if "impaired" in named or has_mci else "ad-vs-cn"
    return label_scans(rows, People(task=task))["label"], task


def read_probabilities(table: Table, labels: pd.Series, path: Path) -> Predicted:
    classes = _in_order(labels, path)
    named = _columns_by_class(table, classes)
    columns = {name: named[name.casefold()] for name in classes if name.casefold() in named}
    if not columns and len(classes) == 2:
        columns = _only_column(table, classes, path)
    if len(columns) < len(classes) - (len(classes) == 2):
        wanted = ", ".join(probability_columns(classes))
        raise InputError(
            f"{path}: no probabilities for the classes {', '.join(classes)}. Call those columns "
            f"{wanted}{', or give only the last' * (len(classes) == 2)}; or name their file with "
            "--predictions."
        )
    values = table.values(dict.fromkeys(columns.values(), PROBABILITY))
    given = pd.DataFrame({name: values[column] for name, column in columns.items()})
    given = given.dropna(how="all")
    for absent in set(classes) - set(columns):
        given[absent] = 1 - given.sum(axis=1)
    sums = given.sum(axis=1, skipna=False)
    if problems := [
        f"{place}: the probabilities do not add up to 1. Give one for each class."
        for place in given.index[~((sums - 1).abs() <= SUM_TOLERANCE)]
    ]:
        raise InputError(*problems)
    given = given[list(classes)].div(sums, axis=0).set_axis(probability_columns(classes), axis=1)
    return Predicted(classes, given, columns)


def is_a_prediction(column: str, classes: Iterable[str]) -> bool:
    is_named = bool(_columns_by_class(Table(pd.DataFrame(), {column: column}), classes))
    return is_named or bool(OF_A_MODEL.fullmatch(column))


def _in_order(labels: pd.Series, path: Path) -> tuple[str, ...]:
    names = labels.dropna().drop_duplicates().sort_values(key=natural_order).to_list()
    if not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(
            f"{path}: its people have {len(names)} different labels, and need 2 to {MOST_CLASSES}. "
            "Give it a column label, or give the manifest a cdr or a diagnosis."
        )
    places = {name: place for place, name in enumerate(IN_ORDER)}
    return tuple(sorted(names, key=lambda name: (not _is_negative(name), places.get(name, 0))))


def _is_negative(name: str) -> bool:
    return letters_and_digits(name) in NEGATIVES


def _columns_by_class(table: Table, classes: Iterable[str]) -> dict[str, str]:
    """By the class in lower case. A column such as `p_tau` is no class's."""
    wanted = {letters_and_digits(name) or name: name.casefold() for name in classes}
    matches = {
        column: match[1] for column in table.headings if (match := OF_A_CLASS.fullmatch(column))
    }
    names = class_names(pd.Series(matches, dtype="str"))
    plain = {column: letters_and_digits(name) or name for column, name in names.items()}
    return {wanted[name]: column for column, name in reversed(plain.items()) if name in wanted}


def _only_column(table: Table, classes: tuple[str, ...], path: Path) -> dict[str, str]:
    present = {letters_and_digits(column): column for column in table.headings}
    found = [present[name] for name in map(letters_and_digits, OF_THE_POSITIVE) if name in present]
    found = found or list(_columns_by_class(table, IN_ORDER[1:]).values())
    if found and not (_is_negative(classes[0]) or classes[1] == "AD"):
        raise InputError(
            f"{path}, column {table.headings[found[0]]}: is this the probability of "
            f"{' or of '.join(classes)}? Call it {' or '.join(probability_columns(classes))}."
        )
    return dict.fromkeys(classes[1:], found[0]) if found else {}
