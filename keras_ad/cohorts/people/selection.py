"""Choosing the people of a run. Each step gives a reason for every scan that it leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from keras_ad.cohorts.identity import natural_order, oasis_release, with_one_spelling
from keras_ad.cohorts.manifest import exclusions
from keras_ad.cohorts.people.drawing import draw
from keras_ad.cohorts.people.filters import column_called, columns_called, meets
from keras_ad.cohorts.people.labels import label_rule, label_scans, with_classes
from keras_ad.cohorts.tables.faults import faults_of
from keras_ad.errors import InputError
from keras_ad.settings.people import People

NO_IMAGE = "no image"
FAILED_QC = "failed QC"
_USED_COLUMNS = ["subject", "cohort", "scan", "day", "age", "sex", "image", "qc", "qc_reason"]


@dataclass(frozen=True)
class Selection:
    rows: pd.DataFrame  # With a `label`, in the order of `subject` and `scan`.
    excluded: pd.DataFrame  # subject, scan, reason
    classes: tuple[str, ...]
    rule: str
    label_columns: tuple[str, ...]
    qc_failures: dict[str, int]
    """For each class, the scans that only QC kept out."""

    def people_by_cohort(self) -> pd.DataFrame:
        """How many people each cohort (a row) has in each class (a column)."""
        members = self.rows.drop_duplicates("subject")
        counts = pd.crosstab(members["cohort"], members["label"])
        return counts.reindex(columns=self.classes, fill_value=0)


def choose_people(
    rows: pd.DataFrame,
    people: People,
    *,
    seed: int,
    needs_image: bool,
    or_any_of: Sequence[str] = (),
) -> Selection:
    """Label a manifest's rows and choose among them. Every row ends in `rows` or in `excluded`.

    The order of the rows does not matter, and choosing among the chosen changes nothing. A value
    in one of the columns `or_any_of` makes up for an image that is needed.
    """
    rows = with_one_spelling(rows).sort_values(["subject", "scan"], ignore_index=True)
    people = with_classes(people, rows)
    filtered = _filtered_out(rows, people)
    scans = _facts(rows[filtered.isna()], people)

    unusable = scans["unlabelled"].mask(scans["rated"]).fillna(_too_young(scans, people))
    if needs_image:
        lacks_others = columns_called(or_any_of, rows).loc[scans.index].isna().all(axis=1)
        unusable = unusable.fillna(_reason(~scans["is_imaged"] & lacks_others, NO_IMAGE))
    # Scans outside the task still count as visits: someone who has gone on to CDR 0.5
    # must not come back as a control through an earlier scan.
    visits = scans[unusable.isna()]
    if people.visits == "all":
        other_visits = _changing_class(visits)
    else:
        other_visits = _not_kept(visits, people, prefer=("is_imaged",) if needs_image else ())
    reasons = scans["unlabelled"].fillna(unusable).fillna(other_visits)
    failed = scans.loc[reasons.isna() & (scans["qc"] == "fail"), "label"]
    reasons = reasons.fillna(_failed_qc(scans))
    if people.draws_a_sample:
        reasons = reasons.fillna(_not_drawn(scans, reasons.isna(), people, seed))

    columns = tuple(sorted(set(scans.loc[reasons.isna(), "column"])))
    reasons = filtered.fillna(reasons)
    chosen = reasons.isna()
    return Selection(
        rows=rows.assign(label=scans["label"])[chosen].reset_index(drop=True),
        excluded=exclusions(rows, reasons)[~chosen].reset_index(drop=True),
        classes=people.classes,
        rule=label_rule(people, columns),
        label_columns=columns,
        qc_failures={name: int((failed == name).sum()) for name in people.classes},
    )


def set_aside(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    """The scans that no task would use: those filtered out, and each person's other visits.

    A scan with an impossible value stays unless it would go whatever that value should be.
    """
    rows = rows.reset_index(drop=True)
    in_doubt = faults_of(rows).notna()
    reasons = _filtered_out(rows, people, in_doubt)
    if people.visits != "all":
        scans = _facts(rows[reasons.isna()], with_classes(people, rows))
        in_doubt = in_doubt[scans.index]
        visits = scans.assign(rated=scans["rated"] | in_doubt)
        superseded = _not_kept(visits, people, prefer=("rated", "has_image"))
        reasons = reasons.fillna(superseded.mask(in_doubt & scans["day"].isna()))
    return exclusions(rows, reasons).dropna(subset="reason")


def with_failures(rows: pd.DataFrame, reasons: Mapping[str, str]) -> pd.DataFrame:
    """The rows, in which these scans have now failed QC."""
    before, new = rows.reindex(columns=["qc", "qc_reason"]).astype("str"), rows["scan"].map(reasons)
    return rows.assign(
        qc=before["qc"].mask(new.notna(), "fail"),
        qc_reason=new.astype("str").fillna(before["qc_reason"]),
    )


def visit_names(rows: pd.DataFrame) -> pd.Series:
    """Each row's scan or, for a slice, the scan that it was cut from."""
    names = rows.reindex(columns=["slice_of"])["slice_of"].astype("str")
    # Names such as "baseline" mean something only together with the person.
    if names.notna().any() and rows["subject"].groupby(names.to_numpy()).nunique().max() > 1:
        names = rows["subject"] + "_" + names
    return names.fillna(rows["scan"])


def _facts(rows: pd.DataFrame, people: People) -> pd.DataFrame:
    scans = rows.reindex(columns=_USED_COLUMNS).join(label_scans(rows, people))
    has_image = scans["image"].notna()
    # A scan that failed QC may have no image for that very reason.
    is_imaged = has_image | (scans["qc"] == "fail")
    return scans.assign(has_image=has_image, is_imaged=is_imaged, visit=visit_names(rows))


def _reason(applies: pd.Series, reason: str | pd.Series) -> pd.Series:
    return pd.Series(reason, index=applies.index, dtype="str").where(applies)


def _filtered_out(
    rows: pd.DataFrame, people: People, in_doubt: pd.Series | bool = False
) -> pd.Series:
    reasons = pd.Series(index=rows.index, dtype="str")
    for condition in people.conditions:
        unknown = rows[column_called(condition.column, rows, "people.where")].isna() & in_doubt
        fails = ~meets(rows, condition, "people.where") & ~unknown
        reasons = reasons.fillna(_reason(fails, f"does not meet {condition}"))
    if people.where and reasons.notna().all():
        raise InputError(f"No scan meets {' and '.join(people.where)}. Loosen people.where.")
    return reasons


def _too_young(scans: pd.DataFrame, people: People) -> pd.Series:
    young = (oasis_release(scans) == "OASIS-1") & (scans["age"] < people.oasis1_min_age)
    return _reason(young, f"OASIS-1, under {people.oasis1_min_age:g}")


def _not_kept(scans: pd.DataFrame, people: People, prefer: tuple[str, ...] = ()) -> pd.Series:
    """Each visit but the person's best by `prefer`, then by day, then by age, then by name."""
    is_latest, when = people.visits == "latest", ["day", "age", "name", "visit"]
    scans = scans.assign(name=natural_order(scans["visit"])).sort_values(
        [*prefer, *when], ascending=[False] * len(prefer) + [not is_latest] * len(when)
    )
    kept = scans.drop_duplicates("subject").set_index("subject")
    kept = kept.loc[scans["subject"]].set_axis(scans.index)
    word = "later" if is_latest else "earlier"
    is_dated = (kept[["day", "age"]] - scans[["day", "age"]]).abs().gt(0).any(axis=1)
    why = (
        _reason((kept[list(prefer)] != scans[list(prefer)]).any(axis=1), "is more complete")
        .fillna(_reason(is_dated, f"is {word}"))
        .fillna(f"is taken as {word}, by its name or as the one with a date: day does not tell")
    )
    return _reason(
        kept["visit"] != scans["visit"], "one scan per person: " + kept["visit"] + " " + why
    )


def _changing_class(scans: pd.DataFrame) -> pd.Series:
    """A person is split, scored and counted under one label."""
    classes = scans.groupby("subject")["label"].transform("nunique", dropna=False)
    return _reason(classes > 1, "the person's class changes between visits")


def _failed_qc(scans: pd.DataFrame) -> pd.Series:
    detail = (": " + scans["qc_reason"].astype("str")).fillna("")
    return _reason(scans["qc"] == "fail", FAILED_QC + detail)


def _not_drawn(scans: pd.DataFrame, usable: pd.Series, people: People, seed: int) -> pd.Series:
    how = f"matched by {' and '.join(people.match)}" if people.match else "balanced"
    left_over = ~scans["subject"].isin(draw(scans[usable], scans["cohort"], people, seed))
    return _reason(left_over, f"not drawn when the classes were {how} (seed {seed})")
