"""Choosing the people of a run. Each step gives a reason for every scan that it leaves out."""

from dataclasses import dataclass

import pandas as pd

from keras_ad.cohorts.identity import in_oasis1, natural_order, with_one_spelling
from keras_ad.cohorts.labels import label_rule, label_scans
from keras_ad.cohorts.manifest import exclusions, no_exclusions
from keras_ad.errors import InputError
from keras_ad.files import fingerprint
from keras_ad.settings.people import People

NO_IMAGE = "no image"
_USED_COLUMNS = ["subject", "cohort", "scan", "day", "age", "image", "qc", "qc_reason"]


@dataclass(frozen=True)
class Selection:
    rows: pd.DataFrame  # With a `label`, in the order of `subject` and `scan`.
    excluded: pd.DataFrame  # subject, scan, reason
    rule: str
    label_columns: tuple[str, ...]


def choose_people(rows: pd.DataFrame, people: People, *, seed: int, needs_image: bool) -> Selection:
    """Label a manifest's rows and choose among them. Every row ends in `rows` or in `excluded`.

    The order of the rows does not matter, and choosing among the chosen changes nothing.
    """
    rows = with_one_spelling(rows).sort_values(["subject", "scan"], ignore_index=True)
    scans = _facts(rows, people)

    unusable = _unrated(scans, people).fillna(_too_young(scans, people.oasis1_min_age))
    if needs_image:
        # A scan that failed QC may have no image for that very reason, which is given below.
        unusable = unusable.fillna(_reason(~scans["has_image"] & (scans["qc"] != "fail"), NO_IMAGE))
    # Scans outside the task still count as visits: someone who has gone on to CDR 0.5
    # must not come back as a control through an earlier scan.
    visits = scans[unusable.isna()]
    reasons = (
        _outside_task(scans, people)
        .fillna(unusable)
        .fillna(_superseded(visits) if people.visits == "latest" else _changing_class(visits))
        .fillna(_failed_qc(scans))
    )
    if people.draws_a_sample:
        reasons = reasons.fillna(_not_drawn(scans[reasons.isna()], people, seed))

    chosen = reasons.isna()
    columns = tuple(sorted(set(scans.loc[chosen, "column"])))
    return Selection(
        rows=rows.assign(label=scans["label"])[chosen].reset_index(drop=True),
        excluded=exclusions(rows, reasons)[~chosen].reset_index(drop=True),
        rule=label_rule(people, columns),
        label_columns=columns,
    )


def other_visits(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    """Unless all visits are wanted, each person's scans but the latest, if possible a rated one."""
    if people.visits == "all":
        return no_exclusions()
    reasons = _superseded(_facts(rows, people), prefer=("rated", "has_image"))
    return exclusions(rows, reasons).dropna(subset="reason")


def people_by_cohort(scans: pd.DataFrame, people: People) -> pd.DataFrame:
    """How many people each cohort (a row) has in each class (a column)."""
    members = scans.drop_duplicates("subject")
    counts = pd.crosstab(members["cohort"], members["label"])
    return counts.reindex(columns=people.classes, fill_value=0)


def _facts(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    scans = rows.reindex(columns=_USED_COLUMNS).join(label_scans(rows, people))
    return scans.assign(has_image=scans["image"].notna())


def _reason(applies: pd.Series, reason: str | pd.Series) -> pd.Series:
    return pd.Series(reason, index=applies.index, dtype="str").where(applies)


def _unrated(scans: pd.DataFrame, people: People) -> pd.Series:
    lacking = "no CDR or diagnosis" if people.label_from == "auto" else "no diagnosis"
    return _reason(~scans["rated"], scans["column"].map({"cdr": "no CDR", "diagnosis": lacking}))


def _outside_task(scans: pd.DataFrame, people: People) -> pd.Series:
    rating = scans["column"].map({"cdr": "CDR 0.5", "diagnosis": "MCI"}).astype("str")
    outside = scans["rated"] & scans["label"].isna()
    return _reason(outside, rating + f" is in neither class of {people.task}")


def _too_young(scans: pd.DataFrame, min_age: float) -> pd.Series:
    return _reason(in_oasis1(scans) & (scans["age"] < min_age), f"OASIS-1, under {min_age:g}")


def _superseded(scans: pd.DataFrame, prefer: tuple[str, ...] = ()) -> pd.Series:
    """Each scan but the person's last by `prefer`, then by day, then by age, then by name."""
    order = [*prefer, "day", "age", "name", "scan"]
    scans = scans.assign(name=natural_order(scans["scan"])).sort_values(order, na_position="first")
    kept = scans.drop_duplicates("subject", keep="last").set_index("subject")
    kept = kept.loc[scans["subject"]].set_axis(scans.index)
    why = (
        _reason((kept[list(prefer)] != scans[list(prefer)]).any(axis=1), "is more complete")
        .fillna(_reason((kept["day"] > scans["day"]) | (kept["age"] > scans["age"]), "is later"))
        .fillna("is taken as later, by its name or as the one with a date: day does not tell")
    )
    return _reason(
        kept["scan"] != scans["scan"], "one scan per person: " + kept["scan"] + " " + why
    )


def _changing_class(scans: pd.DataFrame) -> pd.Series:
    """A person is split, scored and counted under one label."""
    classes = scans.groupby("subject")["label"].transform("nunique", dropna=False)
    return _reason(classes > 1, "the person's class changes between visits")


def _failed_qc(scans: pd.DataFrame) -> pd.Series:
    detail = (": " + scans["qc_reason"].astype("str")).fillna("")
    return _reason(scans["qc"] == "fail", "failed QC" + detail)


def _not_drawn(scans: pd.DataFrame, people: People, seed: int) -> pd.Series:
    members = scans.drop_duplicates("subject").set_index("subject")
    quotas = _quotas(scans, people)
    # A ticket depends only on the person, so one who drops out is replaced and the rest stay.
    tickets = members.index.map(lambda subject: fingerprint(seed, subject))
    places = members.iloc[tickets.argsort()].groupby(["cohort", "label"]).cumcount()
    left_over = scans["subject"].map(places) >= scans["cohort"].map(quotas)
    return _reason(left_over, f"not drawn when the classes were balanced (seed {seed})")


def _quotas(scans: pd.DataFrame, people: People) -> pd.Series:
    """How many people each class of a cohort may keep."""
    counts = people_by_cohort(scans, people)
    needed = people.per_class or 1
    remedy = (
        f"people.per_class asks for {needed}. Lower it, or add people."
        if people.per_class
        else "balancing would leave nobody. Turn people.balance off, or remove this cohort."
    )
    problems = [
        f"Cohort {cohort} has {count} usable people in class {label}, and {remedy}"
        for (cohort, label), count in counts.stack().items()
        if count < needed
    ]
    if problems:
        raise InputError(*problems)
    return counts.min(axis=1).clip(upper=people.per_class)
