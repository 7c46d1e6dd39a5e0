"""From CDR, a diagnosis or any other column to the classes of a run."""

import pandas as pd

from keras_ad.cohorts.identity import folded, natural_order
from keras_ad.cohorts.people.filters import column_called, meets
from keras_ad.errors import InputError
from keras_ad.settings.people import CLASS_OF_DIAGNOSIS, People

DIAGNOSIS_OF_CDR = {0: "CN", 0.5: "MCI", 1: "AD", 2: "AD", 3: "AD"}
OTHER_DEMENTIA = "dementia of another cause"
MOST_CLASSES = 10
_CDR_RULES = {
    "ad-vs-cn": "CDR 0 is CN, CDR 1 and above is AD, and CDR 0.5 is left out",
    "impaired-vs-cn": "CDR 0 is CN, and CDR 0.5 and above is impaired",
    "three-class": "CDR 0 is CN, CDR 0.5 is MCI, and CDR 1 and above is AD",
}
_DIAGNOSIS_RULES = {
    "ad-vs-cn": "the diagnosis at the scan gives CN or AD, and MCI is left out",
    "impaired-vs-cn": "the diagnosis at the scan gives CN or, for MCI and AD, impaired",
    "three-class": "the diagnosis at the scan gives CN, MCI or AD",
}


def with_diagnosis(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with the diagnosis that CDR implies in each cohort that has no other."""
    if "cdr" not in rows:
        return rows
    given, implied = _diagnoses(rows)
    diagnosis = given.where(_in_cohort(given, rows), implied)
    return rows.assign(diagnosis=diagnosis.mask(_has_other_dementia(rows)))


def with_classes(people: People, rows: pd.DataFrame) -> People:
    """Where a column is the label and no groups are given, each of its values is a class."""
    if not people.has_own_classes or people.groups:
        return people
    column = column_called(people.label_from, rows, "people.label_from")
    for condition in people.conditions:
        rows = rows[meets(rows, condition, "people.where")]
    values = rows[column].dropna().astype("str").str.removesuffix(".0").sort_values()
    values = values[~folded(values).duplicated()].sort_values(key=natural_order)
    if not 2 <= len(values) <= MOST_CLASSES:
        raise InputError(
            f"The label {column} has {len(values)} different values, and needs 2 to "
            f"{MOST_CLASSES}. Choose another column, or say what the classes are, as in "
            """--set 'people.groups={high = ">= 24", low = "< 24"}'."""
        )
    return people.model_copy(update={"groups": {value: [value] for value in values}})


def label_scans(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    """For each row: the `column` that labels it, whether it is `rated` there, and its `label`.

    `unlabelled` says why a row has none. A rated scan has none if the task has no class for it.
    """
    return _by_groups(rows, people) if people.has_own_classes else _by_task(rows, people)


def label_rule(people: People, columns: tuple[str, ...]) -> str:
    if people.has_own_classes:
        rules = [f"{rule} is {name}" for name, rule in people.class_conditions.items()]
        return f"Classes: {'; '.join(rules)}."
    by_cdr, by_diagnosis = _CDR_RULES[people.task], _DIAGNOSIS_RULES[people.task]
    if people.label_from == "diagnosis":
        rule = f"{by_diagnosis}; in a cohort without diagnoses, {by_cdr}"
    elif "diagnosis" not in columns:
        rule = by_cdr
    else:
        rule = f"{by_cdr}; in a cohort without CDR, {by_diagnosis}" if columns[1:] else by_diagnosis
    return f"{rule[0].upper()}{rule[1:]}."


def _by_task(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    given, implied = _diagnoses(rows)
    # By cohort, so that an unrated scan does not slip in under another rule than its peers.
    if people.label_from == "diagnosis":
        by_cdr = ~_in_cohort(given, rows) & _in_cohort(implied, rows)
    else:
        by_cdr = _in_cohort(implied, rows) | (people.label_from == "cdr")
    gaps = rows.reindex(columns=["cdr_gap", "diagnosis_gap"]).abs()
    too_far = gaps["cdr_gap"].where(by_cdr, gaps["diagnosis_gap"]) > people.max_gap_days
    diagnosis, other = implied.where(by_cdr, given).mask(too_far), _has_other_dementia(rows)
    label = diagnosis.map(CLASS_OF_DIAGNOSIS[people.task]).astype("str").mask(other)

    no_diagnosis = "no CDR or diagnosis" if people.label_from == "auto" else "no diagnosis"
    unrated = by_cdr.map({True: "no CDR", False: no_diagnosis}).astype("str")
    is_timed = _in_cohort(gaps.max(axis=1), rows)
    unrated = unrated.mask(is_timed, unrated + f" within {people.max_gap_days} days")
    between = by_cdr.map({True: "CDR 0.5", False: "MCI"}).astype("str")
    why = unrated.where(diagnosis.isna(), between + f" is in neither class of {people.task}")
    return pd.DataFrame(
        {
            "column": by_cdr.map({True: "cdr", False: "diagnosis"}),
            "rated": diagnosis.notna() | other,
            "label": label,
            "unlabelled": why.mask(other, OTHER_DEMENTIA).where(label.isna()),
        }
    )


def _by_groups(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    column = column_called(people.label_from, rows, "people.label_from")
    gap = rows.reindex(columns=[f"{column}_gap"]).squeeze(axis="columns")
    too_far = pd.to_numeric(gap, errors="coerce").abs() > people.max_gap_days
    rated = rows[column].notna() & ~too_far
    members = pd.DataFrame(
        {
            name: rated & meets(rows, condition, "people.groups")
            for name, condition in people.class_conditions.items()
        }
    )
    if not (in_several := rows.loc[members.sum(axis=1) > 1, column]).empty:
        raise InputError(
            f"people.groups puts {column} {in_several.iloc[0]} in more than one class. "
            "Give each value one class."
        )
    other = _has_other_dementia(rows) & (column in ("cdr", "diagnosis"))
    label = members.idxmax(axis=1).astype("str").where(members.any(axis=1) & ~other)
    why = rated.map({True: f"{column} is in no class", False: f"no {column}"}).astype("str")
    return pd.DataFrame(
        {
            "column": column,
            "rated": rated | other,
            "label": label,
            "unlabelled": why.mask(other, OTHER_DEMENTIA).where(label.isna()),
        }
    )


def _diagnoses(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """As given, and as implied by CDR."""
    ratings = rows.reindex(columns=["diagnosis", "cdr"])
    return ratings["diagnosis"].astype("str"), ratings["cdr"].map(DIAGNOSIS_OF_CDR).astype("str")


def _in_cohort(values: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """Whether anyone in the row's cohort has a value."""
    return values.notna().groupby(rows["cohort"].to_numpy()).transform("any")


def _has_other_dementia(rows: pd.DataFrame) -> pd.Series:
    return rows.reindex(columns=["other_dementia"])["other_dementia"] == "yes"
