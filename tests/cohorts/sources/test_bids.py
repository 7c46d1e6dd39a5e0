from pathlib import Path

import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest


@pytest.fixture
def convert(tmp_path):
    def convert(*images, tables=None, **settings):
        for name, text in (dict.fromkeys(images, "") | (tables or {})).items():
            path = tmp_path / "study" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(",", "\t"))
        out = manifest(tmp_path / "study", tmp_path / "m.csv", people=People(**settings))
        excluded = read_exclusions(out).set_index("scan")["reason"].to_dict()
        return read_manifest(out).set_index("scan"), excluded

    return convert


def t1w(subject, session="", entities=""):
    name = "_".join(filter(None, [subject, session, entities, "T1w.nii.gz"]))
    return str(Path(subject, session, "anat", name))


def test_one_t1w_for_each_participant(convert):
    participants = "participant_id,age,sex,hand\nsub-01,89+,female,R\n02,n/a,O,L\nsub-03,70,M,R\n"
    rows, excluded = convert(
        t1w("sub-01", entities="run-10"),
        t1w("sub-01", entities="run-2"),
        t1w("sub-02"),
        t1w("sub-04"),
        "sub-01/anat/sub-01_T2w.nii.gz",
        "sub-01/anat/sub-01_T1w.json",
        "derivatives/" + t1w("sub-03"),
        tables={"participants.tsv": participants},
    )
    assert list(rows.index) == ["sub-01", "sub-02", "sub-04"]
    assert rows.loc["sub-01", ["cohort", "age", "sex", "hand"]].to_list() == ["study", 89, "F", "R"]
    assert rows.loc["sub-01", "image"].endswith("run-2_T1w.nii.gz")
    assert rows.loc["sub-02", ["age", "sex"]].isna().all()
    assert excluded["sub-01/sub-01_run-10_T1w.nii.gz"].startswith("another run is used: ")
    assert excluded["sub-03"] == "no image"


def test_a_person_with_other_images_and_no_row_is_listed(convert):
    _, excluded = convert(t1w("sub-01"), "sub-02/ses-1/anat/sub-02_ses-1_T2w.nii.gz")
    assert excluded == {"sub-02": "no T1w image"}


def test_a_public_id_with_a_t1w_in_another_dataset_is_not_listed(tmp_path):
    for name in (f"mri/{t1w('sub-OAS30001')}", "pet/sub-OAS30001/pet/sub-OAS30001_pet.nii.gz"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        (tmp_path / name[:3] / "dataset_description.json").write_text("{}")
    (tmp_path / "pet" / t1w("sub-OAS30002")).parent.mkdir(parents=True)
    (tmp_path / "pet" / t1w("sub-OAS30002")).touch()
    out = manifest([tmp_path / "mri", tmp_path / "pet"], tmp_path / "m.csv")
    assert len(read_manifest(out)) == 2
    assert read_exclusions(out).empty


def test_sessions_bring_their_own_scores_and_days(convert):
    sessions = "session_id,age,MMS,cdr_global\nses-M000,n/a,29,0\nses-M024,72,21,1\nses-M036,73,9,2"
    rows, excluded = convert(
        t1w("sub-01", "ses-M000"),
        t1w("sub-01", "ses-M024"),
        tables={
            "participants.tsv": "participant_id,age_bl,sex\nsub-01,70,M\n",
            "sub-01/sub-01_sessions.tsv": sessions,
        },
        visits="all",
    )
    assert rows[["day", "age", "sex", "mmse", "diagnosis"]].to_numpy().tolist() == [
        [0, 70, "M", 29, "CN"],
        [730, 72, "M", 21, "AD"],
    ]
    assert excluded == {"sub-01_ses-M036": "no image"}


def test_dates_outrank_session_names(convert):
    sessions = "session_id,acq_time\nses-pre,1920-01-01T09:00:00\nses-post,1920-02-01T08:00:00\n"
    rows, _ = convert(
        t1w("sub-01", "ses-pre"),
        t1w("sub-01", "ses-post"),
        tables={"sub-01/sub-01_sessions.tsv": sessions},
    )
    assert rows["day"].to_dict() == {"sub-01_ses-post": 31}


def test_the_scans_files_date_the_sessions(convert):
    def scans(session, time):
        text = (
            f"filename,acq_time\nfunc/bold.nii,1910-01-01\nanat/sub-01_{session}_T1w.nii.gz,{time}"
        )
        return {f"sub-01/{session}/sub-01_{session}_scans.tsv": text}

    rows, _ = convert(
        t1w("sub-01", "ses-a"),
        t1w("sub-01", "ses-b"),
        tables={"participants.tsv": "participant_id,age,date_of_birth\nsub-01,70,1940-01-01\n"}
        | scans("ses-a", "1922-01-01T09:00:00")
        | scans("ses-b", "1920-01-01T09:00:00"),
    )
    assert rows[["day", "age"]].to_dict("index") == {"sub-01_ses-a": {"day": 731, "age": 72}}


def test_clinica_s_adni(convert):
    person = "sub-ADNI999S9001"
    sessions = (
        "session_id,examination_date,diagnosis,MMSE,cdr_global,cdr_sb,FAQ\n"
        "ses-M024,2008-04-10,MCI,-1,0.5,2,-4\n"
        "ses-M036,2009-04-10,AD,22,1,5,14\n"
    )
    rows, _ = convert(
        t1w(person, "ses-M024"),
        t1w(person, "ses-M036"),
        tables={
            "participants.tsv": f"participant_id,age_bl,apoe_gen1,apoe_gen2\n{person},71,4.0,3",
            f"{person}/{person}_sessions.tsv": sessions,
            t1w(person, "ses-M036").replace("nii.gz", "json"): '{"MagneticFieldStrength": 1.494}',
        },
        visits="all",
    )
    columns = ["cohort", "age", "apoe", "diagnosis", "mmse", "cdr_sb", "faq", "field_strength"]
    assert rows[columns].astype(object).fillna("").to_numpy().tolist() == [
        ["ADNI", 73, "3/4", "MCI", "", 2, "", ""],
        ["ADNI", 74, "3/4", "AD", 22, 5, 14, "1.5"],
    ]


def test_clinica_s_aibl_gives_a_year_of_birth(convert):
    rows, _ = convert(
        t1w("sub-AIBL9001", "ses-M018"),
        tables={
            "participants.tsv": "participant_id,date_of_birth\nsub-AIBL9001,1938\n",
            "sub-AIBL9001/sub-AIBL9001_sessions.tsv": "session_id,examination_date\nM18,2009-07-01",
        },
    )
    assert rows[["cohort", "age"]].to_numpy().tolist() == [["AIBL", 71]]


def test_only_aibl_s_dates_are_known_to_put_the_month_first(convert):
    table = "participant_id,session_id,examination_date\n{0},M00,03/04/2008\n{0},M01,04/04/2008\n"
    rows, _ = convert(tables={"participants.tsv": table.format("sub-AIBL9001")}, visits="all")
    assert rows["day"].to_list() == [0, 31]
    with pytest.raises(InputError, match="read in two ways"):
        convert(tables={"participants.tsv": table.format("sub-01")}, visits="all")


def test_clinica_s_oasis1_calls_nobody_normal_without_a_rating(convert):
    table = "participant_id,cdr_global,diagnosis\nsub-OASIS19001,n/a,CN\nsub-OASIS19002,0.5,AD\n"
    rows, _ = convert(tables={"participants.tsv": table})
    assert rows["diagnosis"].fillna("").to_list() == ["", "MCI"]


def test_an_unrated_session_takes_a_near_rating_but_not_the_baseline_s(convert):
    rows, _ = convert(
        *(t1w("sub-01", f"ses-M{month:03}") for month in (0, 15, 48)),
        tables={
            "participants.tsv": "participant_id,cdr\nsub-01,0\n",
            "sub-01/sub-01_sessions.tsv": "session_id,cdr\nses-M012,1\nses-M048,n/a\n",
        },
        visits="all",
    )
    assert rows["cdr"].fillna(-1).to_list() == [0, 1, -1]
    assert rows.loc["sub-01_ses-M015", "cdr_gap"] == -92


def test_codes_are_read_by_their_levels(convert):
    levels = '{"sex": {"Levels": {"1": "female"}}}'
    rows, _ = convert(
        tables={"participants.tsv": "participant_id,sex\n1,1", "participants.json": levels}
    )
    assert rows["sex"].to_list() == ["F"]


def test_another_dementia_gets_no_diagnosis(convert):
    rows, _ = convert(
        tables={"participants.tsv": "participant_id,diagnosis,cdr\n1,bvFTD,1\n2,AD,1"}
    )
    assert rows[["diagnosis", "other_dementia"]].fillna("").to_numpy().tolist() == [
        ["", "yes"],
        ["AD", ""],
    ]


def test_an_impossible_value_counts_only_in_a_session_that_is_used(convert):
    images = t1w("sub-01", "ses-M000"), t1w("sub-01", "ses-M024")
    tables = {"sub-01/sub-01_sessions.tsv": "session_id,mmse,cdr\nses-M000,45,0\nses-M024,20,1\n"}
    assert convert(*images, tables=tables)[0]["mmse"].to_list() == [20]
    with pytest.raises(InputError, match=r"sessions\.tsv, row 2, column mmse: cannot be '45'"):
        convert(visits="all")
    with pytest.raises(InputError, match=r"participants\.tsv, row 2, column age"):
        convert(tables={"participants.tsv": "participant_id,age\nsub-01,700\n"})


def test_a_dataset_may_lie_below_the_source(convert):
    rows, excluded = convert(
        "project/raw/" + t1w("sub-01"),
        "project/raw/" + t1w("sub-01", entities="ce-gad"),
        "project/derivatives/fmriprep/" + t1w("sub-01", entities="desc-preproc"),
        tables={"project/derivatives/fmriprep/participants.tsv": "participant_id\nsub-02\n"},
    )
    assert rows["cohort"].to_dict() == {"sub-01": "raw"}
    assert list(excluded) == ["sub-01/sub-01_ce-gad_T1w.nii.gz"]


def test_one_label_in_two_datasets_is_not_taken_for_one_person(convert):
    with pytest.raises(InputError, match="also in cohort"):
        convert("a/raw/" + t1w("sub-01", "ses-1"), "b/raw/" + t1w("sub-01", "ses-2"))


def test_a_table_of_sessions_is_joined_to_the_images_beside_it(convert, tmp_path):
    convert(t1w("sub-01", "ses-M000"), t1w("sub-01", "ses-M024"), t1w("sub-02"))
    table = tmp_path / "merged.csv"
    table.write_text(
        "participant_id,session_id,sex,cdr\nsub-01,ses-M00,F,0\nsub-01,ses-M24,,1\nsub-02,ses-M00,M,0"
    )
    rows = read_manifest(manifest([tmp_path / "study", table], tmp_path / "m.csv"))
    assert rows[["scan", "sex", "cdr"]].to_numpy().tolist() == [
        ["sub-01_ses-M024", "F", 1],
        ["sub-02_ses-M00", "M", 0],
    ]
    assert rows["image"].notna().all()


def test_images_alone_are_enough(convert):
    rows, _ = convert(t1w("sub-01", "ses-2"), t1w("sub-01", "ses-10"))
    assert list(rows.index) == ["sub-01_ses-10"]


def test_tables_alone_are_enough(convert):
    rows, _ = convert(tables={"participants.tsv": "participant_id,cdr\nsub-01,1\n"})
    assert rows["diagnosis"].to_dict() == {"sub-01": "AD"}


@pytest.mark.parametrize(
    ("participants", "message"),
    [
        ("participant_id,cdr_global\nsub-01,30\n", r"participants\.tsv, row 2, column cdr_global"),
        ("participant_id\nsub-01\nSUB-01\n", "row 3: sub-01 is a duplicate"),
        ("participant_id,age\nn/a,70\n", "row 2, column participant_id: empty"),
        ("name\nsub-01\n", "no column called participant_id"),
    ],
)
def test_a_bad_participants_table_is_refused(convert, participants, message):
    with pytest.raises(InputError, match=message):
        convert(t1w("sub-01"), tables={"participants.tsv": participants})


def test_a_really_damaged_table_is_refused(real_data, tmp_path):
    with pytest.raises(InputError, match=r"OASIS_BIDS\.tsv, row 5, column cdr: cannot") as raised:
        manifest(real_data / "oasis-tables" / "OASIS_BIDS.tsv", tmp_path / "m.csv")
    places = {text.split(", column")[0] for text in raised.value.problems if "be '30" in text}
    assert len(places) == 180


def test_a_real_participants_table(real_data, tmp_path):
    table = real_data / "freesurfer" / "v7.4.1" / "participants.tsv"
    rows = read_manifest(manifest(table, tmp_path / "m.csv"))
    assert rows[["subject", "age", "sex"]].notna().sum().to_list() == [3, 3, 3]
