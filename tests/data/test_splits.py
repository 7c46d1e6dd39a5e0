from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from keras_ad.data.splits import split_people
from keras_ad.errors import InputError
from keras_ad.settings.training import Splitting

CLASSES = ("CN", "AD")


def scans(controls, patients):
    labels = ["CN"] * controls + ["AD"] * patients
    return pd.DataFrame({"subject": [f"p{n:03}" for n in range(len(labels))], "label": labels})


@pytest.mark.parametrize("seed", range(8))
def test_everyone_has_one_role_a_fold_and_is_tested_once_a_repeat(seed):
    rng = np.random.default_rng(seed)
    people = scans(*rng.integers(7, 40, 2))
    rows = pd.concat([people, people.sample(9, random_state=seed)], ignore_index=True)
    settings = Splitting(folds=rng.integers(2, 8), repeats=2)
    splits = split_people(rows, CLASSES, settings, seed).merge(people)

    assert len(splits) == len(people) * settings.folds * 2
    assert not splits.duplicated(["fold", "subject"]).any()
    tested = splits[splits["role"] == "test"]
    assert tested.groupby(["repeat", "subject"]).size().tolist() == [1] * len(people) * 2
    assert (np.ptp(pd.crosstab(tested["fold"], tested["label"]), axis=0) <= 1).all()
    assert (splits.groupby(["fold", "role"])["label"].nunique() == 2).all()
    assert (splits.groupby("fold")["role"].nunique() == 3).all()


def test_the_seed_decides_and_the_order_of_rows_does_not():
    rows = scans(20, 14)
    first = split_people(rows, CLASSES, Splitting(), 0)
    assert first.equals(split_people(rows.sample(frac=1, random_state=0), CLASSES, Splitting(), 0))
    assert not first.equals(split_people(rows, CLASSES, Splitting(), 1))


def test_people_linked_by_an_image_stay_on_one_side():
    rows = pd.concat([scans(20, 14), scans(2, 0)[1:]], ignore_index=True)
    rows["voxel_hash"] = rows.index.astype(str)
    rows.loc[[0, 1], "voxel_hash"] = "one image"
    rows.loc[[34, 30], "voxel_hash"] = "p001's second image"
    splits = split_people(rows, CLASSES, Splitting(), 0)
    linked = splits[splits["subject"].isin(["p000", "p001", "p030"])]
    assert linked.groupby("fold")["role"].nunique().tolist() == [1] * 7


@pytest.mark.parametrize(("by", "groups", "folds"), [("cohort", 3, 3), ("site", 12, 7)])
def test_a_cohort_or_site_is_tested_whole(by, groups, folds):
    rows = scans(36, 24).assign(**{by: lambda rows: (rows.index % groups).astype(str)})
    splits = split_people(rows, CLASSES, Splitting(by=by), 0).merge(rows)
    assert splits["fold"].max() == folds
    assert ((splits["role"] == "test").groupby([splits["fold"], splits[by]]).nunique() == 1).all()


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (scans(20, 5), Splitting(), "Class AD has 5 people, fewer than the 7 folds. Lower --folds"),
        (scans(20, 0), Splitting(), "Class AD has 0 people"),
        (scans(20, 2), Splitting(folds=2), "class AD has 1 people left"),
        (scans(9, 9), Splitting(by="site"), "Fill in the column site"),
        (scans(9, 9).assign(cohort=lambda r: r["label"]), Splitting(by="cohort"), "0 people left"),
    ],
)
def test_too_few_people_or_groups(rows, settings, message):
    with pytest.raises(InputError, match=message):
        split_people(rows, CLASSES, settings, 0)


@pytest.mark.parametrize("by", ["subject", "cohort"])
def test_people_whom_a_search_saw_and_their_copies_are_never_tested(by):
    rows = pd.DataFrame({"subject": [f"{n:02}" for n in range(40)], "label": ["CN", "AD"] * 20})
    rows = rows.assign(cohort=["a"] * 20 + ["b"] * 20, voxel_hash=[*"aba", *map(str, range(37))])
    settings = Splitting(by=by, folds=3, never_test=("00", "01", "39", "elsewhere"))
    splits = split_people(rows, ["CN", "AD"], settings, seed=0).merge(rows)
    tested = splits.query("role == 'test'")
    assert set(rows["subject"]) - set(tested["subject"]) == {"00", "01", "02", "39"}
    for fold, people in splits.query("role != 'test'").groupby("fold"):
        assert not set(people[by]) & set(tested.loc[tested["fold"] == fold, by])


@pytest.mark.parametrize("seed", range(3))
def test_smaller_training_shares_lie_within_larger_ones_and_test_the_same_people(seed):
    rows = scans(70, 30)
    splits = [
        split_people(rows, CLASSES, Splitting(folds=5, training_share=share), seed)
        for share in (1, 0.6, 0.2, 0.01)
    ]
    for larger, smaller in pairwise(splits):
        assert len(smaller.merge(larger)) == len(smaller)
        assert (smaller["role"] == "test").sum() == 100
    learners = [(each["role"] != "test").sum() / 5 for each in splits]
    np.testing.assert_allclose(learners, [80, 48, 16, 4], atol=1)
    assert (splits[-1].merge(rows).groupby(["fold", "role"])["label"].nunique() == 2).all()
