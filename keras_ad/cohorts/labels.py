"""From CDR or a diagnosis to the classes of a task."""

import pandas as pd

from keras_ad.settings.people import CLASS_OF_DIAGNOSIS, People

DIAGNOSIS_OF_CDR = {0: "CN", 0.5: "MCI", 1: "AD", 2: "AD", 3: "AD"}
_CDR_RULES = {
    "ad-vs-cn": "CDR 0 is CN, CDR 1 and above is AD, and CDR 0.5 is left out",
    "impaired-vs-cn": "CDR 0 is CN, and CDR 0.5 and above is impaired",
    "three-class": "CDR 0 is CN, CDR 0.5 is MCI, and CDR 1 and above is AD",
}
_DIAGNOSIS_RULES = {
    "ad-vs-cn": "the diagnosis gives CN or AD, and MCI is left out",
    "impaired-vs-cn": "the diagnosis gives CN or, for MCI and AD, impaired",
    "three-class": "the diagnosis gives CN, MCI or AD",
}


def with_diagnosis(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with the diagnosis that their CDR implies wherever they have none."""
    if "cdr" not in rows:
        return rows
    given, implied = _diagnoses(rows)
    return rows.assign(diagnosis=given.fillna(implied))


def label_scans(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    """For each row: the `column` that labels it, whether it is `rated` there, and its `label`.

    A rated scan has no label when the task has no class for it.
    """
    given, implied = _diagnoses(rows)
    if people.label_from == "auto":
        # By cohort, so that an unrated scan does not slip in under another rule than its peers.
        by_cdr = implied.notna().groupby(rows["cohort"]).transform("any")
    else:
        by_cdr = pd.Series(people.label_from == "cdr", index=rows.index)
    diagnosis = implied.where(by_cdr, given)
    return pd.DataFrame(
        {
            "column": by_cdr.map({True: "cdr", False: "diagnosis"}),
            "rated": diagnosis.notna(),
            "label": diagnosis.map(CLASS_OF_DIAGNOSIS[people.task]).astype("str"),
        }
    )


def label_rule(people: People, columns: tuple[str, ...]) -> str:
    by_cdr, by_diagnosis = _CDR_RULES[people.task], _DIAGNOSIS_RULES[people.task]
    if "diagnosis" not in columns:
        return f"{by_cdr}."
    if "cdr" not in columns:
        return f"{by_diagnosis[0].upper()}{by_diagnosis[1:]}."
    return f"{by_cdr}; in a cohort without CDR, {by_diagnosis}."


def _diagnoses(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """As given, and as implied by CDR."""
    ratings = rows.reindex(columns=["diagnosis", "cdr"])
    return ratings["diagnosis"].astype("str"), ratings["cdr"].map(DIAGNOSIS_OF_CDR).astype("str")
