import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from keras_ad.cohorts.selection import choose_people
from keras_ad.errors import InputError
from keras_ad.settings.people import People


def table(**columns):
    rows = pd.DataFrame(columns)
    defaults = {"cohort": "study", "scan": [f"s{n}" for n in rows.index]}
    return rows.assign(**{name: value for name, value in defaults.items() if name not in rows})


def choose(rows, *, seed=0, needs_image=False, **settings):
    return choose_people(rows, People(**settings), seed=seed, needs_image=needs_image)


def labels(selection):
    return selection.rows.set_index("subject")["label"].to_dict()


def reasons(selection):
    return selection.excluded.set_index("scan")["reason"].to_dict()


def random_cohorts(seed, size=150):
    generator = np.random.default_rng(seed)
    person = generator.integers(size, size=size)
    return table(
        subject=[f"p{n}" for n in person],
        cohort=np.where(person % 2, "OASIS-1", "other"),
        day=generator.choice([0, 300, 900, np.nan], size),
        age=50.0 + person % 40,
        cdr=generator.choice([0, 0, 0.5, 1, 2, np.nan], size),
        image=np.where(generator.random(size) < 0.9, "scan.nii", None),
        qc=np.where(generator.random(size) < 0.9, "pass", "fail"),
    )


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("ad-vs-cn", {"a": "CN", "c": "AD", "d": "AD"}),
        ("impaired-vs-cn", {"a": "CN", "b": "impaired", "c": "impaired", "d": "impaired"}),
        ("three-class", {"a": "CN", "b": "MCI", "c": "AD", "d": "AD"}),
    ],
)
def test_cdr_gives_the_classes_of_each_task(task, expected):
    selection = choose(table(subject=list("abcde"), cdr=[0, 0.5, 1, 3, None]), task=task)
    assert labels(selection) == expected
    assert reasons(selection)["s4"] == "no CDR"
    assert People(task=task).classes == tuple(dict.fromkeys(expected.values()))


def test_the_diagnosis_labels_only_a_cohort_without_cdr_unless_asked():
    rows = table(subject=list("abc"), cohort=list("xxy"), cdr=[0, None, None], diagnosis="AD")
    by_default, by_diagnosis = choose(rows), choose(rows, label_from="diagnosis")
    assert labels(by_default) == {"a": "CN", "c": "AD"}
    assert by_default.label_columns == ("cdr", "diagnosis")
    assert "in a cohort without CDR" in by_default.rule
    assert labels(by_diagnosis) == dict.fromkeys("abc", "AD")
    assert by_diagnosis.label_columns == ("diagnosis",)
    assert labels(choose(rows, label_from="cdr")) == {"a": "CN"}


def test_only_oasis1_loses_its_young_however_it_is_spelled():
    subjects = ["OAS1_9001", "sub-OASIS19002", "oas1_9003_MR1", "OAS1_9004", "OAS2_9001"]
    rows = table(subject=subjects, age=[59, 20, 30, 60, 40], cdr=0)
    assert set(labels(choose(rows))) == {"OAS1_9004", "OAS2_9001"}
    assert len(choose(rows, oasis1_min_age=0).rows) == 5


def test_the_latest_scan_with_a_rating_and_an_image_is_used():
    rows = table(subject=["a", "A ", "a", "a"], day=[0, 9, 10, 20], cdr=[0, 1, 1, None])
    rows["image"] = ["0.nii", "1.nii", None, "3.nii"]
    assert choose(rows).rows["scan"].to_list() == ["s2"]
    assert choose(rows, needs_image=True).rows["scan"].to_list() == ["s1"]


def test_someone_who_went_on_to_cdr_half_is_no_control():
    selection = choose(table(subject=["a", "a"], day=[0, 400], cdr=[0, 0.5]))
    assert selection.rows.empty
    assert "s1 is later" in reasons(selection)["s0"]
    assert "CDR 0.5" in reasons(selection)["s1"]


def test_without_days_the_names_decide_and_the_reason_says_so():
    selection = choose(table(subject=["a", "a"], scan=["ses-10", "ses-9"], cdr=0))
    assert "ses-10 is taken as later" in reasons(selection)["ses-9"]


def test_a_failed_scan_is_listed_with_its_cause():
    rows = table(subject=["a"], cdr=0, qc="fail", qc_reason="empty volume")
    assert reasons(choose(rows, needs_image=True)) == {"s0": "failed QC: empty volume"}


def test_all_visits_leaves_out_people_whose_class_changes():
    selection = choose(table(subject=list("aabb"), cdr=[1, 2, 0, 1]), visits="all")
    assert selection.rows["subject"].to_list() == ["a", "a"]


def test_balancing_is_per_cohort_and_follows_the_seed():
    rows = table(
        subject=[f"p{n}" for n in range(40)],
        cohort=["x"] * 20 + ["y"] * 20,
        cdr=[0] * 15 + [1] * 5 + [0] * 3 + [1] * 17,
    )
    first, second = (choose(rows, balance=True, seed=seed) for seed in (0, 1))
    assert first.rows.groupby(["cohort", "label"]).size().to_list() == [5, 5, 3, 3]
    assert labels(first) != labels(second)
    assert choose(rows, per_class=2).rows.groupby(["cohort", "label"]).size().to_list() == [2] * 4
    with pytest.raises(InputError, match="Cohort y has 3 usable people in class CN"):
        choose(rows, per_class=4)
    with pytest.raises(InputError, match="Cohort x has 0 usable people in class AD"):
        choose(rows[:15], balance=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings", [{}, {"balance": True, "task": "three-class"}, {"visits": "all", "per_class": 2}]
)
def test_any_choice_accounts_for_everyone_in_any_order_and_is_final(seed, settings):
    rows = random_cohorts(seed)
    selection = choose(rows, needs_image=True, **settings)
    assert sorted([*selection.rows["scan"], *selection.excluded["scan"]]) == sorted(rows["scan"])
    assert selection.excluded["reason"].notna().all()
    assert selection.rows.groupby("subject")["label"].nunique().eq(1).all()

    shuffled = choose(rows.sample(frac=1, random_state=seed), needs_image=True, **settings)
    pd.testing.assert_frame_equal(shuffled.rows, selection.rows)
    pd.testing.assert_frame_equal(shuffled.excluded, selection.excluded)
    again = choose(selection.rows, needs_image=True, **settings)
    pd.testing.assert_frame_equal(again.rows, selection.rows)


def test_the_papers_settings_draw_seventy_of_each_class():
    path = Path(__file__).parents[2] / "data_manifests" / "multi_roi.toml"
    rows = table(subject=[f"p{n}" for n in range(240)], cdr=[0, 0.5, 1] * 80)
    selection = choose(rows, **tomllib.loads(path.read_text())["people"])
    assert selection.rows["label"].value_counts().to_dict() == {"CN": 70, "AD": 70}
