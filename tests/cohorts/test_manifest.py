from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from keras_ad.cohorts.columns import COLUMNS, VOLUME_LIMITS
from keras_ad.cohorts.manifest import (
    read_exclusions,
    read_manifest,
    write_exclusions,
    write_manifest,
)
from keras_ad.errors import InputError

DATA_MANIFESTS = Path(__file__).parents[2] / "data_manifests"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "m.csv").write_text(text, encoding="utf-8")
        return read_manifest(tmp_path / "m.csv")

    return read


def test_a_subject_is_all_that_is_needed(read):
    assert read("subject\n007\n").to_dict("records") == [
        {"subject": "007", "cohort": "unnamed", "scan": "007", "space": "native"}
    ]


def test_values_take_one_form_and_other_columns_are_kept(read, tmp_path):
    rows = read("Subject,SEX,apoe,Diagnosis,mmse,image,My Note\na,female,E4/E3,ad,?,x\\a.nii,None")
    row = rows.iloc[0]
    assert row[["sex", "apoe", "diagnosis", "My Note"]].to_list() == ["F", "3/4", "AD", "None"]
    assert row["image"] == str(tmp_path / "x" / "a.nii")
    assert rows["mmse"].dtype == float
    assert np.isnan(row["mmse"])


def test_all_problems_come_at_once_with_their_places(read):
    with pytest.raises(InputError) as raised:
        read("subject,MMSE,cdr,icv,sex\na,45,30,1400,1\n,20,0,,F\nb,,,,\nb,,,,\n")
    expected = [
        "row 2, column MMSE: cannot be '45'",
        "row 2, column cdr: cannot be '30'",
        "row 2, column icv: cannot be '1400'",
        "row 2, column sex: cannot be '1'",
        "row 3, column subject: no ID",
        "row 5: b is a duplicate",
    ]
    for problem, place in zip(raised.value.problems, expected, strict=True):
        assert f"m.csv, {place}" in problem


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column called subject"),
        ("subject,age\n", "no rows"),
        ("subject,age\n---,70\n", "no ID"),
        ("subject\nAb 1\nab1\n", "duplicate"),
        ("subject,day\na,3\na,3\n", "duplicate"),
        ("subject,image\na,x.nii\na,x.nii\n", "duplicate"),
        ("subject,image\na,x.nii\nb,y/../x.nii\n", "image of a"),
        ("subject,image\na,x.hdr\nb,x.img\n", "image of a"),
        ("subject,cohort,day\na,ADNI,0\na,AIBL,9\n", "also in cohort ADNI"),
        ("subject,age\na,inf\n", "column age"),
        ("subject,day\na,2020-01-05\n", "days from any fixed date"),
    ],
)
def test_bad_manifests_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv"):
        read_manifest(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("text", "scans"),
    [
        ("subject,day\na,0\na,30\nb,0\n", ["a_d0", "a_d30", "b"]),
        ("subject,image\na,1/t.nii\na,2/t.nii\n", ["a_1-t-nii", "a_2-t-nii"]),
        ("subject,scan\na,bl\na,m12\nb,bl\n", ["a_bl", "a_m12", "b_bl"]),
    ],
)
def test_scans_get_unique_names(read, text, scans):
    assert read(text)["scan"].to_list() == scans


def test_spellings_of_an_id_are_one_person(read):
    rows = read("subject,day\nP 1,0\np1,5\nOAS1_9001_MR1,0\nOAS1_9001_MR2,9\nP10,0\n")
    assert rows.groupby("subject").size().to_dict() == {"P 1": 2, "OAS1_9001_MR1": 2, "P10": 1}


def test_cohorts_and_headings_may_be_spelled_loosely(read):
    rows = read("subject,cohort,WholeBrain\na,LUND,1e6\nb,Lund,\nc,Lund,\n")
    assert rows["cohort"].to_list() == ["Lund"] * 3
    assert rows.loc[0, "whole_brain"] == 1_000_000


def test_limits_admit_severe_atrophy_but_no_volume_in_cm3():
    extremes = {
        "icv": (900_000, 2_200_000),
        "whole_brain": (550_000, 1_700_000),
        "csf": (60_000, 900_000),
        "hippocampus_left": (700, 6_000),
        "amygdala_left": (250, 2_800),
        "ventricle_left": (1_200, 150_000),
        "entorhinal_left": (150, 4_000),
    }
    for name, mm3 in extremes.items():
        assert VOLUME_LIMITS[name].allows(pd.Series(mm3)).all()
        assert not VOLUME_LIMITS[name].allows(pd.Series(mm3) / 1000).any()


def test_the_volumes_of_a_failed_scan_do_not_spoil_the_manifest(read):
    rows = read("subject,icv,qc\na,12,fail\nb,1400000,pass\n")
    assert rows["icv"].fillna(0).to_list() == [0, 1_400_000]


def test_a_written_manifest_reads_back_the_same_and_can_be_moved(read, tmp_path):
    rows = read("subject,age,image,note\n007,71.123456789,in/a.nii,=1+1\n-b,,/far/b.nii,\n")
    write_manifest(rows, tmp_path / "in" / "m.csv")
    pd.testing.assert_frame_equal(read_manifest(tmp_path / "in" / "m.csv"), rows)

    moved = (tmp_path / "in").rename(tmp_path / "moved")
    assert read_manifest(moved / "m.csv")["image"].to_list() == [f"{moved}/a.nii", "/far/b.nii"]


def test_exclusions_lie_beside_the_manifest(tmp_path):
    path = tmp_path / "m.csv"
    assert read_exclusions(path).to_dict("list") == {"subject": [], "scan": [], "reason": []}
    excluded = pd.DataFrame({"subject": ["007"], "scan": ["007"], "reason": ["no image"]})
    for rows in (excluded[:0], excluded):
        write_exclusions(rows, path)
        assert read_exclusions(path).to_dict("list") == rows.to_dict("list")
    assert [file.name for file in tmp_path.iterdir()] == ["m.excluded.csv"]


def test_the_example_is_valid_and_every_column_is_documented():
    assert read_manifest(DATA_MANIFESTS / "example.csv")["subject"].nunique() == 5
    readme = (DATA_MANIFESTS / "README.md").read_text(encoding="utf-8")
    assert [name for name in COLUMNS if f"`{name}`" not in readme] == []
