"""Who the people are, by cohort and class."""

import pandas as pd

from keras_ad.cohorts.people.selection import Selection, visit_names

MEASURES = {"age": "Age", "mmse": "MMSE"}


def demographics(selection: Selection) -> list[dict[str, str]]:
    """Table rows, with means and SDs over people. Someone's several scans are averaged first."""
    rows = selection.rows.reindex(columns=["subject", "cohort", "label", "sex", *MEASURES])
    rows["scan"] = visit_names(selection.rows)
    people = rows.groupby(["cohort", "label", "subject"], as_index=False).agg(
        scans=("scan", "nunique"),
        sex=("sex", "first"),
        **{name: (name, "mean") for name in MEASURES},
    )
    cohorts = list(people.groupby("cohort"))
    return [
        {"Cohort": cohort, "Class": name} | _described(members[members["label"] == name], people)
        for cohort, members in cohorts + [("All", people)] * (len(cohorts) > 1)
        for name in selection.classes
    ]


def by_phase(selection: Selection) -> list[dict[str, str]]:
    """Table rows for each class and phase, or cohort where there is none. Ages are at the scans."""
    rows = selection.rows.reindex(columns=["subject", "cohort", "phase", "label", "sex", "age"])
    rows["dataset"] = rows["phase"].astype("str").fillna(rows["cohort"])
    scans = rows[~visit_names(selection.rows).duplicated()]
    return [
        {"Class": name, "Dataset": dataset, "People": str(members["subject"].nunique())}
        | {"Scans": str(len(members)), "Age range": _range(members["age"].dropna())}
        | {"F / M, people": _sexes(members.groupby("subject")["sex"].first())}
        | {"F / M, scans": _sexes(members["sex"])}
        for name in selection.classes
        for dataset, members in scans[scans["label"] == name].groupby("dataset")
    ]


def _sexes(sexes: pd.Series) -> str:
    return " / ".join(str((sexes == sex).sum()) for sex in "FM")


def _range(values: pd.Series) -> str:
    return "n/a" if values.empty else f"{values.min():.1f} to {values.max():.1f}"


def _described(members: pd.DataFrame, everyone: pd.DataFrame) -> dict[str, str]:
    cells = {"People": str(len(members))}
    if everyone["scans"].max() > 1:
        cells["Scans"] = str(members["scans"].sum())
    if everyone["sex"].notna().any():
        cells["F / M"] = _sexes(members["sex"])
    known = [name for name in MEASURES if everyone[name].notna().any()]
    return cells | {MEASURES[name]: _mean_and_sd(members[name].dropna()) for name in known}


def _mean_and_sd(values: pd.Series) -> str:
    if values.empty:
        return "n/a"
    return f"{values.mean():.1f}" + (f" ± {values.std():.1f}" if len(values) > 1 else "")
