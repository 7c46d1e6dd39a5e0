from pathlib import Path

import pydicom
import pytest
from invented.dicom_series import write_series

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def series(folder, **fields):
    write_series(Path("in", folder), **fields)


def rows_of(*sources, **options):
    rows = read_manifest(manifest(sources, "m.csv", people=People(visits="all"), **options))
    return rows.assign(image=rows["image"].str.removeprefix(f"{Path.cwd()}/in/"))


def test_one_header_a_series_gives_the_row(monkeypatch):
    scanner = {"Manufacturer": "SIEMENS", "MagneticFieldStrength": "1.494"}
    series("AD/a", PatientID="7", PatientAge="071Y", PatientSex="F", **scanner)
    series("CN/b", names="IM{}", PatientID="8", PatientBirthDate="19400101", StudyDate="20100702")
    series("CN/c", PatientID="9", PatientAge="000Y", PatientSex="O")
    opened, read = [], pydicom.dcmread
    monkeypatch.setattr(pydicom, "dcmread", lambda *a, **k: opened.append(k) or read(*a, **k))
    columns = ["subject", "image", "age", "sex", "day", "field_strength", "manufacturer"]
    assert rows_of("in")[[*columns, "diagnosis"]].astype(object).fillna("").values.tolist() == [
        ["7", "AD/a", 71, "F", "", "1.5", "SIEMENS", "AD"],
        ["8", "CN/b", 70.5, "", 14792, "", "", "CN"],
        ["9", "CN/c", "", "", "", "", "", "CN"],
    ]
    assert [options["stop_before_pixels"] for options in opened] == [True] * 3


def test_each_visit_keeps_its_best_t1():
    names = ["localizer_t1", "T2_FLAIR", "T1 post Gd", "MPRAGE repeat", "t1_mprage_iPAT2"]
    for number, name in enumerate(names):
        fields = {"SeriesDescription": name, "SeriesNumber": number, "StudyDate": "20100101"}
        series(f"a/{number}", study="first", PatientID="a", **fields)
    series("a/later", PatientID="a", StudyDate="20120101", SeriesDescription="Sag IR-FSPGR")
    series("b", PatientID="b", SeriesDescription="DTI")
    assert rows_of("in")[["scan", "image"]].values.tolist() == [
        ["a_20100101", "a/4"],
        ["a_20120101", "a/later"],
    ]
    assert read_exclusions(Path("m.csv"))["reason"].to_list() == [
        "another T1 series of the visit is used: not MPRAGE repeat",
        "no T1 series",
    ]


def test_series_that_share_a_folder_are_given_as_a_file():
    series("all", names="a{}", PatientID="1", SeriesDescription="FLAIR")
    series("all", names="b{}", PatientID="1")
    series("all", names="c{}", PatientID="2")
    assert rows_of("in")["image"].to_list() == ["all/b1", "all/c1"]


@pytest.mark.parametrize("shared", ["", "Anonymous", "12345"])
@pytest.mark.parametrize("study", [None, "constant"])
def test_a_blank_or_shared_id_merges_nobody(shared, study):
    for date, folder in enumerate(["p1/visit1/t1", "p1/visit2/t1", "p2/t1"], start=20100101):
        series(f"site1/{folder}", study=study, PatientID=shared, StudyDate=str(date))
    assert rows_of("in")["subject"].to_list() == ["p1", "p1", "p2"]


def test_an_id_with_two_sexes_is_two_people():
    for folder, name, sex in [("p1", "77", "F"), ("p2", "77", "M"), ("p3", "78", "M")]:
        series(folder, PatientID=name, PatientSex=sex)
    assert rows_of("in")["subject"].to_list() == ["78", "p1", "p2"]


@pytest.mark.parametrize("folders", [["scan1", "scan2"], ["London/a", "London/b", "Paris/c"]])
def test_without_ids_or_a_folder_each_nobody_is_guessed(folders):
    for folder in folders:
        series(folder)
    with pytest.raises(InputError, match="do not tell people apart"):
        rows_of("in")


@pytest.mark.parametrize(("sources", "images"), [(["in"], None), ([], "in"), ([], "in/**/*.dcm")])
def test_series_go_to_a_tables_rows_by_path_or_header(sources, images):
    Path("people.csv").write_text("subject,age\n1,60\n2,\n3,62\n4,63\n")
    series("1/3", study="one", PatientID="1", PatientAge="099Y", SeriesNumber=3)
    series("1/4", study="one", PatientID="1", SeriesNumber=4)
    series("2/t1", PatientAge="061Y")
    series("export/t1", PatientID="3")
    assert rows_of("people.csv", *sources, images=images)[["image", "age"]].values.tolist() == [
        ["1/3", 60],
        ["2/t1", 61],
        ["export/t1", 62],
    ]


@pytest.mark.parametrize(
    ("ids", "words"),
    [({"a": "b", "b": "a"}, "path and header name a and b"), ({"a/1": "a", "a/2": "a"}, "2 files")],
)
def test_doubt_about_the_row_is_an_error(ids, words):
    Path("people.csv").write_text("subject\na\nb\n")
    for folder, name in ids.items():
        series(folder, PatientID=name)
    with pytest.raises(InputError, match=words):
        rows_of("people.csv", "in")


def test_a_folder_without_t1_says_what_it_has():
    series("a", SeriesDescription="T2 FLAIR")
    with pytest.raises(InputError, match=r"is a T1 scan \(found: T2 FLAIR\)"):
        rows_of("in")


@pytest.mark.parametrize(("table", "images"), [("a", ["a.nii"]), ("a\nb", ["a.nii", "b"])])
def test_a_converted_copy_goes_before_its_series(table, images):
    Path("people.csv").write_text(f"subject\n{table}\n")
    for person in table.split():
        series(person, PatientID=person)
    Path("in/a.nii").touch()
    assert rows_of("people.csv", "in")["image"].to_list() == images
