import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from invented import oasis3
from invented.oasis3 import demographics, diagnosis, faq, freesurfer, rating, scanner

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.cohorts.sources.oasis3.diagnosis import from_text
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

ANN, BOB = "OAS39001", "OAS39002"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "download"


@pytest.fixture
def convert(folder, tmp_path):
    """The rows by scan, after adding Ann's scans on `days` and these tables."""

    def convert(*days, people=None, **tables):
        for day in days:
            oasis3.write_scan(folder, ANN, day)
        for name, rows in tables.items():
            oasis3.write_table(folder, name, rows)
        out = manifest(folder, tmp_path / "m.csv", people=people or People(visits="all"))
        return read_manifest(out).set_index("scan")

    return convert


@pytest.fixture
def reasons(tmp_path):
    return lambda: read_exclusions(tmp_path / "m.csv").set_index("scan")["reason"].to_dict()


def column(rows, name):
    return rows.reindex(columns=[name])[name].astype(object).fillna("").to_list()


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_whole_download(folder, convert, capsys):
    people = {"number": [9001, 9002], "age": [70, 81], "sex": ["F", "M"], "mmse": [29, 20]}
    oasis3.write_download(folder, pd.DataFrame(people | {"cdr": [0, 1], "image": None}))
    rows = convert()
    columns = ["subject", "cohort", "age", "sex", "mmse", "cdr", "cdr_sb", "faq", "apoe"]
    assert rows[[*columns, "diagnosis", "field_strength"]].to_numpy().tolist() == [
        [ANN, "OASIS-3", 70, "F", 29, 0, 0, 0, "3/4", "CN", "3"],
        [BOB, "OASIS-3", 81, "M", 20, 1, 5, 10, "3/4", "AD", "3"],
    ]
    assert "missing" not in capsys.readouterr().err


@pytest.mark.parametrize("layout", oasis3.LAYOUTS)
def test_every_layout_is_joined_to_the_tables(folder, convert, layout):
    image = oasis3.write_scan(folder, ANN, 140, layout=layout)
    image.with_name(image.name.replace("T1w", "T2w")).touch()
    rows = convert(UDSb4_cdr=[rating(ANN, 100, cdr=1)])
    assert rows[["subject", "image", "cdr", "cdr_gap"]].to_dict("index") == {
        "OAS39001_MR_d0140": {"subject": ANN, "image": str(image), "cdr": 1, "cdr_gap": -40}
    }


def test_names_with_sess_and_an_unpadded_day(folder, convert):
    write(folder / f"{ANN}_MR_d0090/anat4/sub-{ANN}_sess-d90_run-01_T1w.nii.gz")
    rows = convert(MR_json=[scanner(ANN, 90, tesla=1.494)])
    assert rows["field_strength"].to_dict() == {"OAS39001_MR_d0090": "1.5"}


@pytest.mark.parametrize("layout", ["scripts", "bids"])
def test_the_lowest_run_with_an_orientation_is_taken(folder, convert, reasons, layout):
    for run, affine in ((1, None), (2, np.eye(4)), (10, np.eye(4))):
        path = oasis3.write_scan(folder, ANN, 0, entities=f"_run-{run:02}", layout=layout)
        nib.save(nib.Nifti1Image(np.ones((2, 2, 2), np.int16), affine), path)
    assert "run-02" in convert(UDSb4_cdr=[rating(ANN, 0)])["image"].item()
    groups = [reason.split(":")[0] for reason in reasons().values()]
    assert groups == ["no orientation", "another run is used"]


def test_age_is_at_the_scan_and_each_score_from_its_own_nearest_visit(convert):
    visits = [rating(ANN, 0), rating(ANN, 1300, 24, 0.5), rating(ANN, 1480, None, 1)]
    rows = convert(1461, 3000, demographics=[demographics(ANN, 68.5)], UDSb4_cdr=visits)
    assert column(rows, "age") == [72.5, 76.71]
    assert (column(rows, "cdr"), column(rows, "cdr_gap")) == ([1, ""], [19, ""])
    assert (column(rows, "mmse"), column(rows, "mmse_gap")) == ([24, ""], [-161, ""])


def test_faq_is_no_sum_of_codes(convert):
    forms = [faq(ANN, 0, [3, 1] + [0] * 8), faq(ANN, 400, [8] + [0] * 9)]
    assert column(convert(0, 400, UDSb7_faq_fas=forms), "faq") == [4, ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cognitively normal", ["CN", "no"]),
        ("No dementia", ["CN", "no"]),
        ("AD dem w/depresss, not contribut", ["AD", "no"]),
        ("DAT", ["AD", "no"]),
        ("AD dem cannot be primary", ["", "yes"]),
        ("Non AD dem, Other primary", ["", "yes"]),
        ("DLBD- primary", ["", "yes"]),
        ("uncertain  possible NON AD dem", ["", "no"]),
        ("0.5 in memory only", ["", "no"]),
        ("A", ["", ""]),
    ],
)
def test_the_clinician_s_words(text, expected):
    assert from_text(pd.Series([text])).fillna("").iloc[0].to_list() == expected


@pytest.mark.parametrize(
    ("flags", "dx1", "expected"),
    [
        ({"MCINON1": 1}, "AD Dementia", ["MCI", ""]),
        ({"DEMENTED": 1, "ALZDIS": 1}, "Uncertain dementia", ["AD", ""]),
        ({"DEMENTED": 1}, "AD Dementia", ["AD", ""]),
        ({"DEMENTED": 1, "PROBAD": 0}, "AD Dementia", ["", "yes"]),
        ({"DEMENTED": 1, "ALZDIS": 1, "alzdisif": 2}, ".", ["", "yes"]),
        ({"DEMENTED": 1, "POSSAD": 1}, "Vascular Demt, primary", ["", "yes"]),
    ],
)
def test_form_d1_comes_first_but_either_may_name_another_dementia(convert, flags, dx1, expected):
    rows = convert(
        0, UDSb4_cdr=[rating(ANN, 0, cdr=1, dx1=dx1)], UDSd1_diagnoses=[diagnosis(ANN, 0) | flags]
    )
    assert column(rows, "diagnosis") + column(rows, "other_dementia") == expected


def test_volumes_are_the_session_s_own_unless_quarantined(convert):
    older = freesurfer(ANN, 0, 3000) | {"FS_FSDATA ID": f"{ANN}_Freesurfer51_d0000"}
    table = [older, freesurfer(ANN, 0, 4000), freesurfer(ANN, 30, 7, status="QUARANTINED")]
    rows = convert(0, 30, Freesurfer_output=table)
    expected = {
        "hippocampus_left": 4000,
        "ventricle_right": 15_600,
        "entorhinal_left": 1800,
        "whole_brain": 1_050_000,
        "csf": 450_000,
        "volumes_source": "FreeSurfer 5.3 (OASIS-3 table)",
    }
    assert rows[list(expected)].iloc[0].to_dict() == expected
    assert rows[list(expected)].iloc[1].isna().all()


def test_a_brain_larger_than_its_skull_is_reported(convert):
    table = [freesurfer(ANN, 0) | {"IntraCranialVol": 1_000_000}]
    with pytest.raises(InputError, match="row 2: the row's volumes make csf -49000"):
        convert(0, Freesurfer_output=table)
    assert column(convert(people=People(blank_impossible=True)), "csf") == [""]


def test_the_older_exports(folder, convert):
    write(
        folder / "user_1_2_2019.csv",
        "ADRC_ADRCCLINICALDATA ID,Subject,Age,mmse,ageAtEntry,cdr,dx1,sumbox,apoe\n"
        f"{ANN}_ClinicalData_d0000,{ANN},,29,70,0,Cognitively normal,0,34.0\n"
        f"{ANN}_ClinicalData_d1400,{ANN},,21,70,1,DAT,6,34.0\n",
    )
    write(folder / "user_3_4_2019.csv", f"Subject,M/F,Hand\n{ANN},F,R\n")
    rows = convert(1461)[["age", "sex", "mmse", "cdr", "cdr_sb", "apoe", "diagnosis"]]
    assert rows.to_numpy().tolist() == [[74, "F", 21, 1, 6, "3/4", "AD"]]


def test_tables_alone(convert, reasons, capsys):
    visits = [rating(ANN, 0), rating(ANN, 400, cdr=1), rating(BOB, 0)]
    assert convert(UDSb4_cdr=visits)["cdr"].to_list() == [0, 1, 0]
    assert "missing: OASIS3_UDSd1_diagnoses.csv" in capsys.readouterr().err

    series = [scanner(ANN, 410), scanner(ANN, 410, category="T2w"), scanner(BOB, 0, category="dwi")]
    assert convert(MR_json=series)["cdr"].to_dict() == {"OAS39001_MR_d0410": 1}
    assert reasons() == {BOB: "no MR session"}


def test_a_listed_session_that_was_not_downloaded_is_left_out(convert, reasons):
    assert len(convert(0, MR_json=[scanner(ANN, 0), scanner(ANN, 900)])) == 1
    assert reasons() == {"OAS39001_MR_d0900": "no image"}


@pytest.mark.parametrize("layout", ["scripts", "bids"])
@pytest.mark.parametrize("rated", [[ANN], [ANN, BOB]])
def test_a_person_with_only_a_t2w_is_listed_once(folder, convert, tmp_path, layout, rated):
    oasis3.write_scan(folder, ANN, 0, layout=layout)
    image = oasis3.write_scan(folder, BOB, 0, layout=layout)
    image.rename(image.with_name(image.name.replace("T1w", "T2w")))
    assert column(convert(UDSb4_cdr=[rating(who, 0) for who in rated]), "subject") == [ANN]
    excluded = read_exclusions(tmp_path / "m.csv")
    assert excluded[["subject", "reason"]].to_numpy().tolist() == [[BOB, "no T1w image"]]


def test_an_impossible_age_at_the_scan_is_reported(convert):
    with pytest.raises(InputError, match="the days since make age 122, but people have 0 to 120"):
        convert(1461, demographics=[demographics(ANN, 118)])


def test_a_corrected_table_wins_and_other_copies_must_agree(folder, convert):
    original = oasis3.write_table(folder, "UDSb4_cdr", [rating(ANN, 0, mmse=29)])
    (folder / "copy.csv").write_text(original.read_text())
    assert column(convert(0), "mmse") == [29]
    (folder / "copy.csv").write_text(original.read_text().replace(",29,", ",27,"))
    with pytest.raises(InputError, match=r"row 2: mmse is 29, but 27 in .*copy\.csv"):
        convert()
    (folder / "copy.csv").rename(folder / "OASIS3_UDSb4_cdr_v1.1.csv")
    assert column(convert(), "mmse") == [27]


def test_impossible_values_are_reported_together_and_only_where_used(convert):
    tables = {
        "demographics": [demographics(ANN, -47), demographics(BOB, 700)],
        "UDSb4_cdr": [rating(ANN, 0, mmse=45), rating(ANN, 2000, cdr=30)],
        "Freesurfer_output": [freesurfer(ANN, 0) | {"IntraCranialVol": 1500}],
    }
    with pytest.raises(InputError) as raised:
        convert(0, **tables)
    places = {problem.split("OASIS3_")[-1].split(":")[0] for problem in raised.value.problems}
    assert places == {
        "demographics.csv, row 2, column AgeatEntry",
        "UDSb4_cdr.csv, row 2, column MMSE",
        "Freesurfer_output.csv, row 2, column IntraCranialVol",
    }
    rows = convert(people=People(blank_impossible=True))
    assert [column(rows, name) for name in ("age", "mmse", "csf", "cdr")] == [[""], [""], [""], [0]]


def test_a_row_without_a_person_is_refused(convert):
    with pytest.raises(InputError, match="row 3, column OASISID: cannot be 'mean'"):
        convert(demographics=[demographics(ANN), demographics("mean")])


def test_the_original_tables_overrule_clinica_s(folder, convert, capsys):
    write(folder / "participants.tsv", f"participant_id\tage\tsex\tapoe\nsub-{ANN}\t70\t2\t34\n")
    write(folder / f"sub-{ANN}/ses-M048/anat/sub-{ANN}_ses-M048_run-01_T1w.nii.gz")
    write(
        folder / f"sub-{ANN}/sub-{ANN}_sessions.tsv",
        "session_id\tsource_session_id\tcdr\tsumbox\tdx1\nses-M048\td1400\t1\t5\tAD Dementia\n",
    )
    columns = ["day", "age", "sex", "cdr", "cdr_sb", "diagnosis"]
    assert convert()[columns].to_numpy().tolist() == [[1400, 73.83, "F", 1, 5, "AD"]]
    assert "give the original tables too" in capsys.readouterr().err
    rows = convert(UDSb4_cdr=[rating(ANN, 1380)], demographics=[demographics(ANN, 70)])
    assert rows[columns].to_numpy().tolist() == [[1400, 73.83, "F", 0, 0, "CN"]]
