from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

ADNI = "ADNI_999_S_9001_MR_MPR__GradWarp_Br_20080101120000000_S900001_I900002"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*patterns):
    """Each pattern with {} gives two files."""
    for name in {pattern.format(number) for pattern in patterns for number in (1, 2)}:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()


def rows_of(table=None, **options):
    if table:
        Path("people.csv").write_text(table)
    sources = ["people.csv"] * bool(table) + ["in"] * ("images" not in options)
    return read_manifest(manifest(sources, "m.csv", people=People(visits="all"), **options))


def distinct(rows, *columns):
    return rows[list(columns)].drop_duplicates().values.tolist()


@pytest.mark.parametrize(
    ("pattern", "subject", "visit", "diagnosis"),
    [
        ("Very mild Dementia/OAS1_9001_MR1_mpr-1_10{}.jpg", "OAS1_9001", "OAS1_9001_MR1", "MCI"),
        (f"train/Final AD JPEG/{ADNI}_{{}}.png", "999_S_9001", "999_S_9001_I900002", "AD"),
        ("EMCI/sub-a/ses-2/{}.jpeg", "sub-a", "sub-a_ses-2", "MCI"),
        ("MildDemented/patient12_slice{}.png", "patient12", "patient12", "AD"),
        ("AD patients/p3/{}.png", "p3", "p3", "AD"),
        ("test/AD/17/{}.png", "17", "17", "AD"),
        ("AD/AD_001/axial/{}.png", "AD_001", "AD_001", "AD"),
        ("1_AD/p1_visit2_coronal/{}.PNG", "p1", "p1_visit2", "AD"),
    ],
)
def test_the_path_gives_person_visit_and_class(pattern, subject, visit, diagnosis):
    touch(pattern, "logo.png")
    rows = rows_of()
    assert distinct(rows, "subject", "slice_of", "diagnosis") == [[subject, visit, diagnosis]]
    assert set(rows["space"]) == {"aligned"}
    assert rows["scan"].nunique() == 2


def test_train_and_test_folders_do_not_divide_a_person():
    touch("train/NonDemented/a/{}.png", "test/NonDemented/a/{}.png", "test/MildDemented/b/{}.png")
    rows = rows_of()
    assert distinct(rows, "subject", "cdr") == [["a", 0], ["b", 1]]
    assert rows["scan"].nunique() == 6


@pytest.mark.parametrize(
    "patterns",
    [
        ["MildDemented/mildDem1{}.jpg", "NonDemented/nonDem{}.jpg"],
        ["train/MildDemented/26 (1{}).jpg", "test/NonDemented/27 ({}).jpg"],
        ["AugmentedAlzheimerDataset/MildDemented/{}.jpg", "Original1/NonDemented/{}.jpg"],
        ["AD/patient{}.png", "CN/patient1{}.png"],
        ["AD/218391_7{}.jpeg", "NC/808819_8{}.jpeg"],
        ["AD/slice_90/{}.png", "CN/batch2/{}.png"],
        ["AD/1/{}.png", "CN/1/{}.png"],
        ["AD/{}/slice.png", "CN/1{}/slice.png"],
        ["Sick/{}.png", "Well/{}.png"],
        ["AD/scan1/{}.png", "CN/scan2/{}.png"],
    ],
)
@pytest.mark.parametrize("table", [None, "subject,cdr\n26,0\n12,1\n218391,0\n90,1\n"])
def test_a_running_number_is_no_person(patterns, table):
    touch(*patterns)
    with pytest.raises(InputError, match=r"split by person is impossible.*recognising the person"):
        rows_of(table)


@pytest.mark.parametrize("options", [{}, {"images": "in"}])
def test_the_table_rates_first_and_the_folder_after(options, capsys):
    touch("NonDemented/1/{}.png", "MildDemented/2/{}.png", "MildDemented/9/{}.png")
    rows = rows_of("subject,cdr,age\n1,0.5,70\n2,,80\n3,0,90\n", **options)
    assert distinct(rows, "slice_of", "cdr", "age") == [["1", 0.5, 70], ["2", 1, 80]]
    assert read_exclusions(Path("m.csv"))["scan"].to_list() == ["3"]
    printed = capsys.readouterr().err
    assert "2 slices whose class folder differs" in printed
    assert "2 of 6 image files belong to no row" in printed


def test_a_folders_cdr_does_not_displace_a_tables_diagnoses():
    touch("NonDemented/ann_{}.png", "MildDemented/bo_{}.png")
    rows = rows_of("subject,diagnosis\nann,CN\nbo,\n")
    assert distinct(rows, "subject", "diagnosis") == [["ann", "CN"], ["bo", "AD"]]
    assert "cdr" not in rows


def test_two_visits_do_not_share_a_row():
    touch("p1/visit1/{}.png", "p1/visit2/{}.png", "p2/{}.png")
    with pytest.raises(InputError, match="p1 matches 2 files"):
        rows_of("subject\np1\np2\n")


def test_a_scan_in_two_classes_is_left_out():
    touch("AD/999_S_9001_{}.png", "CN/999_S_9001_3.png", "CN/999_S_9002_{}.png", "logo.png")
    assert distinct(rows_of(), "subject") == [["999_S_9002"]]
    assert distinct(read_exclusions(Path("m.csv")), "subject") == [["999_S_9001"]]


def test_pictures_among_scans_and_snapshots_are_not_slices():
    touch("p1/t1.nii", "p1/axial_{}.png", "p2/axial_{}.png")
    assert distinct(rows_of("subject\np1\np2\n"), "scan", "space") == [["p1", "native"]]
    Path("in/p1/t1.nii").unlink()
    touch("QC/p3.png", "p3/t1_snapshot.jpg", "p3/t1.gif")
    assert distinct(rows_of("subject\np1\np2\np3\n"), "subject") == [["p1"], ["p2"]]


def test_a_stray_picture_does_not_stop_a_folder_of_tables():
    touch("logo.png")
    Path("in/oasis.csv").write_text("ID,M/F,Age,CDR\nOAS1_9001_MR1,F,70,0\n")
    assert "image" not in rows_of()


def test_flat_nifti_files_are_slices():
    Path("in").mkdir()
    for name in ("sub-1_z1.nii.gz", "sub-1_z2.nii"):
        nib.Nifti1Image(np.ones((4, 4, 1)), None).to_filename(f"in/{name}")
    assert distinct(rows_of(), "scan", "slice_of") == [["sub-1_z1", "sub-1"], ["sub-1_z2", "sub-1"]]


def test_the_real_slices_get_their_ratings(real_data):
    sources = [real_data / "oasis-tables/oasis_cross-sectional.csv", real_data / "oasis1-slices"]
    rows = read_manifest(manifest(sources, "m.csv"))
    assert set(rows.groupby("slice_of").size()) == {3}
    counts = rows.groupby("cdr")["subject"].nunique()
    assert counts.to_dict() == {0: 98, 0.5: 70, 1: 28}


@pytest.mark.parametrize("people", [[], ["people.csv"]])
def test_an_extra_table_reaches_every_slice(people):
    touch("CN/p1/{}.png", "AD/p2/{}.png")
    Path("people.csv").write_text("subject\np1\np2\n")
    Path("scores.csv").write_text("ID,MMSE\np1,29\np2,20\n")
    rows = read_manifest(manifest([*people, "scores.csv", "in"], "m.csv"))
    assert rows["mmse"].to_list() == [29, 29, 20, 20]
