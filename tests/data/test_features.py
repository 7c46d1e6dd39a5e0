import numpy as np
import pandas as pd
import pytest

from keras_ad.cohorts.columns import PAPER_VOLUMES
from keras_ad.data.features import feature_tables, giving_away
from keras_ad.errors import InputError
from keras_ad.settings.training import MODALITIES, Features

ROWS = pd.DataFrame(
    {
        "subject": ["a", "b"],
        "cohort": "x",
        "age": [70, np.nan],
        "sex": ["F", "M"],
        "cdr": [0, 1],
        "icv": [1e6, 2e6],
        "whole_brain": [8e5, 12e5],
        "csf": [2e5, np.nan],
        "volumes_source": ["one", "one"],
        "handedness": ["1", "left"],
    }
)


def test_the_papers_columns_are_used_and_the_label_is_not():
    tables, notes = feature_tables(ROWS, Features(), MODALITIES)
    np.testing.assert_array_equal(tables["clinical"], [[70, 0], [np.nan, 1]])
    assert list(tables["volumes"]) == ["csf", "whole_brain"]
    assert notes[0].startswith("Missing for everyone, and so left out: mmse, gray_matter")


def test_notes_concern_only_the_inputs():
    assert feature_tables(ROWS, Features(), ["mri"])[1] == []


def test_a_column_from_two_methods_is_left_out():
    tables, notes = feature_tables(
        ROWS.assign(volumes_source=["one", None]), Features(), MODALITIES
    )
    assert list(tables["volumes"]) == ["csf"]
    assert notes[1].endswith("give away the cohort, and so left out: whole_brain.")


def test_division_by_icv():
    tables, _ = feature_tables(ROWS, Features(divide_by_icv=True))
    assert tables["volumes"]["whole_brain"].tolist() == [0.8, 0.6]


def test_columns_that_are_absent_or_not_numbers_are_named_at_once():
    with pytest.raises(InputError, match=r"(?s)needs the column faq.*where b has 'left'"):
        feature_tables(ROWS, Features(clinical=("faq", "handedness")))


def test_icv_from_two_methods_spoils_only_what_it_enters():
    rows = ROWS.assign(icv_source=["skull", "brain outline"])
    assert "whole_brain" in feature_tables(rows, Features())[0]["volumes"]
    assert "whole_brain" not in feature_tables(rows, Features(divide_by_icv=True))[0]["volumes"]


@pytest.mark.parametrize(("source", "kept"), [("one", ["whole_brain"]), (None, [])])
def test_pooled_cohorts_share_only_volumes_that_all_have_by_one_named_method(source, kept):
    tables, _ = feature_tables(ROWS.assign(cohort=["x", "y"], volumes_source=source), Features())
    assert list(tables["volumes"]) == kept


def test_given_volumes_are_preferred_if_everyone_in_the_run_has_them():
    given = {f"given_{name}": ["5", None] for name in PAPER_VOLUMES}
    rows = ROWS.assign(**given, given_volumes_source=["FreeSurfer 7", None])
    assert feature_tables(rows, Features())[0]["volumes"]["whole_brain"].tolist() == [8e5, 12e5]
    tables, notes = feature_tables(rows[:1], Features(), MODALITIES)
    assert tables["volumes"].to_numpy().tolist() == [[5] * 12]
    assert notes[-1] == "The volumes are from FreeSurfer 7."


def test_words_and_genotypes_become_numbers():
    rows = ROWS.assign(Hand=["Left", "right"], apoe=["3/4", None])
    clinical = feature_tables(rows, Features(clinical=("hand", "APOE")))[0]["clinical"]
    assert list(clinical) == ["Hand=left", "Hand=right", "apoe"]
    np.testing.assert_array_equal(clinical, [[1, 0, 1], [0, 1, np.nan]])


def test_a_label_is_no_feature_unless_named_and_then_it_leaks():
    assert list(feature_tables(ROWS, Features(), labels=["sex"])[0]["clinical"]) == ["age"]
    features = ["age", "cdr_sb", "diagnosis=ad", "diagnosis=cn"]
    assert giving_away(features, ["cdr"]) == ["cdr_sb", "diagnosis"]
    assert giving_away(features, ["age"]) == ["age"]


def test_a_clinical_value_that_a_cohort_lacks_is_pointed_out():
    _, notes = feature_tables(ROWS.assign(cohort=["x", "y"]), Features(), ["clinical"])
    assert notes[-1].startswith("Nobody in y has age")
