"""Drawing classes of equal size from each cohort, at random or matched by age and sex."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from keras_ad.errors import InputError
from keras_ad.files import fingerprint
from keras_ad.settings.people import People

WHY_SHORT = "`keras-ad manifest`, without any drawing, says why people are not usable."


def draw(scans: pd.DataFrame, cohorts: Iterable[str], people: People, seed: int) -> list[str]:
    """The subjects who are drawn. One who drops out is replaced by the next in the seed's order."""
    members = scans.drop_duplicates("subject")
    # A ticket depends only on the person, so the order is the same whoever else takes part.
    members = members.sort_values(
        "subject", key=lambda ids: ids.map(lambda i: fingerprint(seed, i))
    )
    drawn, problems = [], []
    for cohort in sorted(set(cohorts)):
        in_cohort = members[members["cohort"] == cohort]
        classes = [in_cohort[in_cohort["label"] == name] for name in people.classes]
        if short := _short_classes(cohort, classes, people):
            problems += short
            continue
        sets = _matched(classes, people) if people.match else _in_order(classes)
        if len(sets) < (people.per_class or 1):
            problems.append(
                f"Cohort {cohort} has {len(sets)} sets of people alike in "
                f"{' and '.join(people.match)}, and needs {people.per_class or 1}. Fill in those "
                "columns, raise people.match_years, or lower people.per_class."
            )
        drawn += [subject for one_of_each in sets[: people.per_class] for subject in one_of_each]
    if problems:
        raise InputError(*problems, advice=WHY_SHORT)
    return drawn


def _short_classes(cohort: str, classes: list[pd.DataFrame], people: People) -> list[str]:
    remedy = (
        f"people.per_class asks for {people.per_class}. Lower it, or add people."
        if people.per_class
        else "equal classes would leave nobody. Do not balance or match, or remove this cohort."
    )
    return [
        f"Cohort {cohort} has {len(members)} usable people in class {name}, and {remedy}"
        for name, members in zip(people.classes, classes, strict=True)
        if len(members) < (people.per_class or 1)
    ]


def _in_order(classes: list[pd.DataFrame]) -> list[tuple[str, ...]]:
    return list(zip(*(members["subject"] for members in classes), strict=False))


def _matched(classes: list[pd.DataFrame], people: People) -> list[tuple[str, ...]]:
    """Each person of the last class in turn gets the nearest free one of every other class."""
    *others, cases = (members.dropna(subset=list(people.match)) for members in classes)
    pools = [_Pool(members, people) for members in others]
    sets = []
    for subject, age, sex in cases[["subject", "age", "sex"]].itertuples(index=False):
        partners = {pool: place for pool in pools if (place := pool.nearest(age, sex)) is not None}
        if len(partners) == len(pools):
            sets.append((subject, *(pool.take(place) for pool, place in partners.items())))
    return sets


class _Pool:
    """The people of one class who have no partner yet."""

    def __init__(self, members: pd.DataFrame, people: People) -> None:
        self._people, self._subjects = people, members["subject"].to_list()
        self._ages, self._is_male = members["age"].to_numpy(), (members["sex"] == "M").to_numpy()
        self._free = np.ones(len(members), bool)

    def nearest(self, age: float, sex: str) -> int | None:
        years = (
            np.abs(self._ages - age) if "age" in self._people.match else np.zeros(len(self._ages))
        )
        fits = self._free & (years <= self._people.match_years)
        if "sex" in self._people.match:
            fits &= self._is_male == (sex == "M")
        return int(np.where(fits, years, np.inf).argmin()) if fits.any() else None

    def take(self, place: int) -> str:
        self._free[place] = False
        return self._subjects[place]
