import pandas as pd
import pytest

from keras_ad.cohorts.identity import oasis_release, person_key


def people_among(*ids):
    return person_key(pd.Series(ids)).nunique()


@pytest.mark.parametrize(
    "spellings",
    [
        ("OAS1_9001", "sub-OASIS19001", "oas1_9001_MR2"),
        ("OAS2_9001", "sub-OAS29001", "OAS2_9001_MR3"),
        ("OAS39001", "sub-OAS39001"),
        ("999_S_9001", "sub-ADNI999S9001", "sub-999S9001"),
        ("999_S_19002", "sub-ADNI999S19002"),
        ("AIBL_9001", "sub-AIBL9001"),
    ],
)
def test_all_spellings_of_an_id_are_one_person(spellings):
    assert people_among(*spellings) == 1


def test_one_number_in_several_cohorts_is_several_people():
    ids = ("9001", "sub-9001", "AIBL_9001", "999_S_9001", "OAS1_9001", "OAS2_9001", "OAS39001")
    assert people_among(*ids) == len(ids)


def test_the_oasis_release_is_told_by_id_or_by_cohort():
    rows = pd.DataFrame(
        {
            "subject": ["sub-OASIS19001", "OAS2_9001", "OAS39001", "17", "AIBL_12"],
            "cohort": ["bids", "OASIS-1", "mine", "oasis 2", "AIBL"],
        }
    )
    releases = ["OASIS-1", "OASIS-2", "OASIS-3", "OASIS-2", ""]
    assert oasis_release(rows).fillna("").to_list() == releases
