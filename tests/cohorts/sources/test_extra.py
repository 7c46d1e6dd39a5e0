import pandas as pd
import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.cohorts.volumes import methods
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

# Day 13149 is 1 January 2006.
PEOPLE = """subject,scan,day,cdr,sex
P01,P01_MR1,13149,0,F
P01,P01_MR2,13549,0,F
P02,P02_MR1,13200,1,
"""
BY_SCAN = {"P01_MR1": 3100, "P01_MR2": 3200, "P02_MR1": 3300}


@pytest.fixture
def read(tmp_path):
    def read(extra, people=PEOPLE, **settings):
        paths = [tmp_path / "people.csv", tmp_path / "extra.csv"]
        for path, text in zip(paths, (people, extra), strict=True):
            path.write_text(text)
        out = manifest(paths, tmp_path / "m.csv", people=People(**{"visits": "all"} | settings))
        return read_manifest(out).set_index("scan")

    return read


@pytest.mark.parametrize(
    "extra",
    [
        "Code,LeftHippoVol\nP02_MR1,3300\nP01_MR1,3100\nP01_MR2,3200\nP09_MR1,3900",
        "Volumes\n\nhippo_l;which\n3100;p01-mr1\n3200,0;p1 mr2\n3300;P02",
        ",Left.Hippocampus\nP01_MR1,3100\nP01_MR2,3200\nP02_MR1,3300\nP02_MR2,3400",
        "Subject ID,MRI ID,Visit,hippocampus_left\nP01,P01_MR1,2,3100\nP01,P01_MR2,1,3200\n"
        "P02,P02_MR1,1,3300",
        "ID,Visit,lh_hippocampus_volume\nP01,2,3200\nP01,1,3100\nP02,1,3300\nP02,2,3400",
        "subject,scan,hippocampus_left\nP01,MR2,3200\nP01,MR1,3100\nP02,MR1,3300",
        "subject,day,hippocampus_left\nP01,13549,3200\nP01,13149,3100\nP02,13200,3300",
        "ID,Exam date,hippocampus_left\nP01,15-Jan-06,3100\nP01,2007-02-01,3200\n"
        "P02,3/15/2006,3300\nP02,3/15/2009,3400",
    ],
)
def test_rows_find_their_scans(read, extra):
    rows = read(extra)
    assert rows["hippocampus_left"].to_dict() == BY_SCAN
    assert set(rows["volumes_source"]) == {"extra.csv"}


def test_the_gap_is_kept_and_limited(read):
    rows = read("ID,date,mmse\nP01,2006-01-11,29\nP02,2008-01-01,20")
    assert rows[["mmse", "mmse_gap"]].dropna().to_dict("index") == {
        "P01_MR1": {"mmse": 29, "mmse_gap": 10}
    }


def test_a_row_about_a_person_gives_no_visits_value_to_several_scans(read, capsys):
    rows = read("ID,APOE,MMSE,Home Town,gender\nP01,34,29,Lund,f\nP02,33,20,Bern,male\nP09,,,Rome,")
    assert rows[["apoe", "Home Town", "sex"]].to_numpy().tolist() == [
        ["3/4", "Lund", "F"],
        ["3/4", "Lund", "F"],
        ["3/3", "Bern", "M"],
    ]
    assert rows["mmse"].dropna().to_dict() == {"P02_MR1": 20}
    printed = capsys.readouterr().err
    assert "2 of its 3 rows go to 3 of 3 scans" in printed
    assert "mmse went to none of the 2 scans" in printed


def test_numbers_that_happen_to_be_ids_are_not_taken_for_them(read):
    rows = read("X,score,id\n1,3,2\n2,1,3\n3,2,9", people="subject\n1\n2\n3")
    assert rows["score"].dropna().to_dict() == {"2": "3", "3": "1"}


def test_a_longer_id_is_another_person(read):
    rows = read("code,score\nP1_2,5\nP10,6\nP2,7", people="subject\nP1\nP2")
    assert rows["score"].dropna().to_dict() == {"P2": "7"}


def test_adnis_people_are_known_by_rid_and_image_id(read):
    people = "subject,cohort,image_id\n999_S_0012,ADNI,I70\n999_S_9002,ADNI,I71"
    for extra in ("RID,tau\n12,5\n70,6", "IMAGEUID,tau\n70,5\n12,6"):
        assert read(extra, people)["tau"].dropna().to_dict() == {"999_S_0012": "5"}


@pytest.mark.parametrize("subject", ["999_S_0012", "ADNI_12", "sub-ADNI999S0012", "AIBL_12"])
def test_a_rid_is_enough_beside_a_cohort_that_has_none(read, subject):
    rows = read("RID,tau\n12,5", f"subject,cohort\n{subject},A\nOAS30012,OASIS-3")
    assert rows["tau"].dropna().to_dict() == {subject: "5"}


def test_a_rid_is_refused_if_it_could_be_either_studys(read):
    with pytest.raises(InputError, match="RIDs overlap"):
        read("RID,tau\n12,5", "subject\n999_S_0012\nAIBL_12")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("ID,cdr,x\nP02,0,1", r"row 2, column cdr: 0.*people.csv, row 4 has 1"),
        ("ID,x\nP02,1\nP02_MR1,2", "row 3: a duplicate of .*row 2 with other values"),
        ("ID,day,x\nP02,13200,1\nP02,13200,2", "row 3: a duplicate"),
        ("ID,LeftHippoVol\nP02,3.3", "row 2, column LeftHippoVol: cannot be '3.3'"),
        ("ID,date,x\nP02,03/04/2006,1", "read in two ways"),
        ("ID,visit,x\nP02,7,1", "by ID and visit no row fits"),
        ("ID,image\nP02,absent.nii", "absent.nii does not exist"),
        ("ID,x\nQ1,1", "not recognised"),
        ("subject,cdr\nP01,0\nP02,1", "P01 is a duplicate of"),
    ],
)
def test_nothing_is_overwritten_multiplied_or_guessed(read, extra, message):
    with pytest.raises(InputError, match=message):
        read(extra)


def test_a_fault_counts_only_in_a_row_that_is_used(read):
    extra = "ID,mmse\nP01_MR1,45\nP01_MR2,28\nP09_MR1,99"
    assert read(extra, visits="latest")["mmse"].dropna().to_list() == [28]
    assert read(extra, blank_impossible=True)["mmse"].dropna().to_list() == [28]


def test_a_second_manifest_brings_its_own_scans(read):
    later = read("subject,day,cdr,note\nP01,14000,0,x\nP02,14000,1,y")
    others = read("subject,cdr,note\nP03,0,x\nP04,1,y")
    assert (len(later), len(others)) == (5, 5)


def test_people_who_are_only_in_a_subject_table_are_listed(read, tmp_path):
    assert len(read("subject,hand\nP01,left\nP02,right\nP03,left")) == 3
    assert read_exclusions(tmp_path / "m.csv")["reason"].to_list() == ["only in extra.csv"]


def test_filling_gaps_in_another_methods_column_shows_as_mixed(read):
    people = "subject,hippocampus_left,volumes_source\na1,3000,ASHS\na2,,"
    rows = read("ID,LeftHippoVol\na2,3100", people)
    assert rows["hippocampus_left"].to_list() == [3000, 3100]
    assert methods(rows).nunique() == 2


@pytest.mark.parametrize(
    ("cohort", "extra", "count"),
    [
        ("oasis_cross-sectional.csv", "oasis_hippocampus.csv", 403),
        ("oasis_longitudinal.csv", "oasis_longitudinal_hippocampus.csv", 373),
    ],
)
def test_real_hippocampi(real_data, tmp_path, cohort, extra, count):
    folder = real_data / "oasis-tables"
    out = manifest(
        [folder / extra, folder / cohort], tmp_path / "m.csv", people=People(visits="all")
    )
    rows, theirs = read_manifest(out).set_index("scan"), pd.read_csv(folder / extra)
    if "Visit" in theirs:
        theirs["ID"] += "_MR" + theirs["Visit"].astype(str)
    theirs = theirs.set_index("ID")
    assert len(theirs) == count
    for ours, name in {
        "hippocampus_left": "LeftHippoVol",
        "hippocampus_right": "RightHippoVol",
    }.items():
        assert rows[ours].dropna().to_dict() == theirs[name].dropna().to_dict()
    assert set(rows["volumes_source"]) == {f"OASIS eTIV and nWBV; hippocampus from {extra}"}
