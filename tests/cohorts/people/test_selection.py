import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from keras_ad.cohorts.people.selection import choose_people, with_failures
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
        sex=np.where(person % 3, "F", "M"),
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
    "settings",
    [
        {},
        {"balance": True, "task": "three-class"},
        {"visits": "all", "per_class": 2},
        {"visits": "first", "where": "age < 85", "match": "age,sex"},
    ],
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


def test_the_first_visit_can_be_asked_for():
    selection = choose(table(subject=list("aaa"), day=[9, 0, -5], cdr=[1, 0, None]), visits="first")
    assert labels(selection) == {"a": "CN"}
    assert "s1 is earlier" in reasons(selection)["s0"]


def test_the_slices_of_a_visit_stay_together():
    rows = table(subject=list("aaaa"), slice_of=["v1", "v1", "v2", "v2"], cdr=0)
    assert choose(rows).rows["scan"].to_list() == ["s2", "s3"]


@pytest.mark.parametrize("label_from", ["cdr", "diagnosis"])
def test_another_dementia_is_neither_a_case_nor_a_control_through_an_earlier_scan(label_from):
    rows = table(subject=list("aa"), day=[0, 9], cdr=[0, 1], diagnosis=["CN", None])
    selection = choose(rows.assign(other_dementia=[None, "yes"]), label_from=label_from)
    assert selection.rows.empty
    assert reasons(selection)["s1"] == "dementia of another cause"


def test_a_rating_too_far_from_the_scan_is_none():
    rows = table(subject=list("aa"), day=[0, 900], cdr=[0, 1], cdr_gap=[180, -181])
    assert reasons(choose(rows)) == {"s1": "no CDR within 180 days"}
    assert labels(choose(rows, label_from="cdr", groups={"no": [0], "yes": [1]})) == {"a": "no"}


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["AGE>=70"], "bc"),
        (["age >= 70", "sex == female"], "c"),
        (["Scan Site = north, 7"], "ab"),
        (["scan_site != NORTH"], "bc"),
        (["age = 70.0"], "b"),
    ],
)
def test_a_filter_on_any_column(where, kept):
    rows = table(subject=list("abc"), cdr=0, age=[60.0, 70, 80], sex=list("FMF"))
    selection = choose(rows.assign(**{"Scan site": ["North", "007", None]}), where=where)
    assert "".join(selection.rows["subject"]) == kept
    assert selection.excluded["reason"].str.startswith("does not meet").all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": "aeg > 3"}, "did you mean age"),
        ({"where": "age > 200"}, "No scan meets age > 200"),
        ({"where": "sex > 3"}, "holds 'F'"),
        ({"where": "sex = 1"}, "one of F, M"),
        ({"label_from": "age"}, "has 1 different values"),
        ({"label_from": "age", "groups": {"a": "< 80", "b": "> 60"}}, "more than one class"),
        ({"match": "sex"}, "0 sets of people alike in sex"),
    ],
)
def test_a_question_that_the_manifest_cannot_answer(settings, message):
    with pytest.raises(InputError, match=message):
        choose(table(subject=list("ab"), cdr=[0, 1], age=70.0, sex=list("FM")), **settings)


def test_any_column_is_a_label_by_its_values_or_in_groups():
    rows = table(
        subject=list("abcd"), mmse=[30.0, 25, 9, None], amyloid=["Pos", "neg", "pos", None]
    )
    assert labels(choose(rows, label_from="Amyloid")) == {"a": "Pos", "b": "neg", "c": "Pos"}
    assert choose(rows, label_from="mmse").classes == ("9", "25", "30")
    selection = choose(rows, label_from="mmse", groups={"high": [29, 30], "low": "< 24"})
    assert labels(selection) == {"a": "high", "c": "low"}
    assert reasons(selection) == {"s1": "mmse is in no class", "s3": "no mmse"}
    assert selection.rule == "Classes: mmse = 29, 30 is high; mmse < 24 is low."


def test_matching_removes_a_difference_in_age_and_sex():
    generator = np.random.default_rng(0)
    cdr = (np.arange(600) % 6 == 0).astype(float)
    sex = np.where(generator.random(600) < 0.3 + 0.4 * cdr, "F", "M")
    rows = table(subject=[f"p{n}" for n in range(600)], cdr=cdr, sex=sex)
    chosen = choose(rows.assign(age=generator.normal(70 + 7 * cdr, 7)), match="age,sex").rows
    by_class = chosen.assign(female=chosen["sex"] == "F").groupby("label")
    assert by_class.size().min() == by_class.size().max() > 70
    assert by_class["female"].sum().nunique() == 1
    assert np.ptp(by_class["age"].mean()) < 0.5


def test_a_failure_is_replaced_by_the_next_and_counted_in_its_class():
    rows = table(subject=[f"p{n}" for n in range(20)], cdr=[0, 1] * 10)
    three, four = (
        set(choose(rows, per_class=size).rows.query("cdr == 1")["scan"]) for size in (3, 4)
    )
    selection = choose(with_failures(rows, {min(three): "bad"}), per_class=3)
    assert set(selection.rows.query("cdr == 1")["scan"]) == four - {min(three)}
    assert selection.qc_failures == {"CN": 0, "AD": 1}


@pytest.mark.parametrize(
    ("paper", "expected"),
    [
        ("multi_roi", {"CN": 70, "AD": 70}),
        ("vi_adim", {"CN": 80, "MCI": 80, "AD": 80}),
        ("smmt", {"CN": 80, "AD": 80}),
    ],
)
def test_each_papers_settings_choose_its_scans(paper, expected):
    path = Path(__file__).parents[3] / "data_manifests" / f"{paper}.toml"
    rows = table(
        subject=[f"p{n % 240}" for n in range(480)],
        cdr=[0, 0.5, 1] * 160,
        diagnosis=["CN", "MCI", "AD"] * 160,
        phase=["ADNI1", "ADNI3"] * 240,
    )
    selection = choose(rows, **tomllib.loads(path.read_text())["people"])
    assert selection.rows["label"].value_counts().to_dict() == expected


def test_a_cohort_with_nobody_usable_falls_short_too():
    rows = table(subject=list("abc"), cohort=list("xxy"), cdr=[0, 1, None])
    with pytest.raises(InputError, match="Cohort y has 0 usable people in class CN"):
        choose(rows, per_class=1)
    assert len(choose(rows, per_class=1, where="cohort = x").rows) == 2


def test_the_rule_goes_by_the_scans_that_meet_the_conditions():
    rows = table(subject=list("ab"), site=["1", "2"], cdr=[0, None], diagnosis="AD")
    assert labels(choose(rows, where="site = 2")) == labels(choose(rows[1:])) == {"b": "AD"}
