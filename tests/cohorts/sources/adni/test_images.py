import pytest
from invented.ida import read, reasons, values, write_image, write_tables

from keras_ad.errors import InputError

SCALED = "MPR; GradWarp; B1 Correction; N3; Scaled"
META = "Orig/Proc,SubjectID,Visit,MagStrength,Sequence,ScanDate,SeriesID,ImageUID"


def mprage_meta(*rows):
    return "\n".join([META, *(f"Original,999_S_9001,{row}" for row in rows)])


@pytest.mark.parametrize(
    "description",
    [
        *("MP-RAGE", "MP RAGE", "MPRAGE_GRAPPA2", "Sag IR-SPGR", "Sag IR-FSPGR", SCALED),
        *("MPR-R; GradWarp", "MPR; ; N3; Scaled", "MT1; GradWarp; N3m"),
        "Accelerated Sagittal MPRAGE (MSV21)",
    ],
)
def test_every_name_of_a_t1_counts(t1, tmp_path, description):
    image = t1(description=description)
    assert values(read(tmp_path), "image", "scan") == [[str(image), "999_S_9001_I1"]]


@pytest.mark.parametrize(
    "description",
    [
        *("Sagittal 3D FLAIR_MPR_Cor", "MPR; GradWarp; N3; Mask", "3-plane localizer"),
        *("B1-Calibration Body", "Axial T2 Star", "Accelerated Sagittal MPRAGE_MPR_Tra"),
    ],
)
def test_other_series_are_listed_as_such(t1, tmp_path, description):
    t1()
    t1(2, description, "2012-03-15")
    found = read(tmp_path)
    assert values(found, "image_id") == ["I1"]
    assert reasons(found)["999_S_9001_I2"].startswith("not a T1: ")


@pytest.mark.parametrize(
    ("date", "best_first"),
    [
        ("2006-03-15", [SCALED, "MT1; N3m", "MPRAGE", "MPRAGE Repeat", "MPRAGE GRAPPA2"]),
        ("2012-03-15", ["MT1; GradWarp; N3m", "Sag IR-SPGR", "Accelerated Sag IR-SPGR"]),
        ("2018-03-15", ["Accelerated Sagittal MPRAGE", "MPRAGE", "Accelerated Sagittal MPRAGE_ND"]),
    ],
)
def test_each_phase_has_its_order(t1, tmp_path, date, best_first):
    # The better have higher numbers, so that the tie-break cannot pass the test.
    files = [t1(9 - place, description, date) for place, description in enumerate(best_first)]
    for file in files:
        assert values(read(tmp_path), "image") == [str(file)]
        file.unlink()


def test_a_visit_has_one_scan_at_its_phases_field_strength(t1, tmp_path):
    listed = mprage_meta(
        "Screening,3.0,MPRAGE,2006-03-15,11,1",
        "Baseline,1.494,MPRAGE,2006-04-10,12,2",
        "Initial,1.5,MPRAGE,2012-03-15,13,3",
        "Initial,2.89,MPRAGE,2012-05-20,14,4",
        "Month 3,3.0,MPRAGE,2012-08-01,15,5",
    )
    write_tables(tmp_path, MPRAGEMETA=listed)
    found = read(tmp_path)
    assert values(found, "image_id", "field_strength", "phase", "image") == [
        ["I2", "1.5", "ADNI1", None],
        ["I4", "3", "ADNI2", None],
        ["I5", "3", "ADNI2", None],
    ]
    assert reasons(found)["999_S_9001_I1"] == "another T1 of the visit: I2 is used"


def test_an_image_on_disk_beats_a_better_one_that_is_only_listed(t1, tmp_path):
    image = t1(2)
    write_tables(tmp_path, MPRAGEMETA=mprage_meta(f"sc,1.5,{SCALED},2006-03-15,11,1"))
    assert values(read(tmp_path), "image") == [str(image)]


def test_a_failed_series_takes_its_processed_copies_with_it(t1, tmp_path):
    t1(1, SCALED, series=11)
    t1(2, "MPRAGE Repeat", series=12)
    t1(3, "MT1; N3m", "2012-03-15", series=13)
    t1(4, "MPRAGE", "2012-03-15", series=13)
    write_tables(
        tmp_path,
        MRIPROT="RID,LONIUID,PASS\n9001,S11,0\n9001,S12,1",
        mayo="RID,loni_image,series_type,series_quality,series_selected\n9001,I4,T1,4,",
    )
    found = read(tmp_path)
    assert values(found, "image_id") == ["I2"]
    assert [reason.split(":")[0] for reason in reasons(found).values()] == [
        "failed ADNI's quality check"
    ] * 3


@pytest.mark.parametrize(
    ("rows", "chosen"), [("1,1,0\n2,3,1", "I2"), ("1,3,\n2,2,", "I2"), ("1,-1,\n3,3,", "I3")]
)
def test_the_selected_series_wins_and_then_the_best_grade(t1, tmp_path, rows, chosen):
    for image in (1, 2, 3):
        t1(image, "Accelerated Sagittal MPRAGE", "2018-03-15")
    write_tables(tmp_path, quality=f"LONI_IMAGE,SERIES_QUALITY,SERIES_SELECTED\n{rows}")
    assert values(read(tmp_path), "image_id") == [chosen]


def test_all_images_finds_its_series_in_the_archives_manifest(t1, tmp_path):
    write_tables(
        tmp_path,
        my_All_Images_05Mar2025="""image_id,subject_id,image_date,image_description,image_type
            1,999_S_9001,2006-03-15,MPRAGE,Original
            2,999_S_9001,2006-03-15,MPRAGE Repeat,Original""",
        my_Manifest_05Mar2025="image_id,series_id\n1,11\n2,12",
        MRIPROT="RID,LONIUID,PASS\n9001,S11,0",
    )
    assert values(read(tmp_path), "image_id") == ["I2"]


@pytest.mark.parametrize(
    ("text", "scanner"),
    [
        ("SUBJECT,IMAGEUID,SCANDATE,SEQUENCE\n999_S_9001,7,2006-03-04,MPRAGE", [None, None]),
        (
            """Image Data ID,Subject,Group,Sex,Age,Visit,Description,Type,Acq Date
            I7,999_S_9001,AD,F,71,sc,MPRAGE,Original,3/04/2006""",
            [None, None],
        ),
        (
            """ParticipantID,image_id,StudyDate,SeriesDescription,MagneticFieldStrength,ScannerManufacturer
            999_S_9001,7,2006-03-04,MPRAGE,3,Philips
            999_P_0001,8,2006-03-04,MPRAGE,3,Philips""",
            ["3", "Philips"],
        ),
        (
            """Subject ID,Study Date,Description,Imaging Protocol,Image ID
            999_S_9001,3/04/2006,MPRAGE,Field Strength=1.5;Manufacturer=SIEMENS,7""",
            ["1.5", "SIEMENS"],
        ),
    ],
)
def test_every_list_gives_the_images_to_download(t1, tmp_path, text, scanner):
    write_tables(tmp_path, listed=text)
    columns = ("image_id", "cdr_gap", "diagnosis", "field_strength", "manufacturer")
    assert values(read(tmp_path), *columns) == [["I7", 4, None, *scanner]]


def test_a_dicom_series_is_its_folder_whatever_its_files_are_called(t1, tmp_path):
    old = t1(1, series=11, dicom=True)
    new = t1(2, date="2018-03-15", dicom=True)
    for number, file in enumerate(sorted(new.iterdir())):
        file.rename(new / f"{number}.dcm")
    assert values(read(tmp_path), "image", "image_id") == [[str(old), "I1"], [str(new), "I2"]]


def test_nifti_is_preferred_to_dicom_of_the_same_image(t1, tmp_path):
    t1(dicom=True)
    nifti = t1()
    assert values(read(tmp_path), "image") == [str(nifti)]


def test_a_file_out_of_its_folders_gets_its_date_from_a_list(t1, tmp_path):
    listed, _ = (file.rename(tmp_path / file.name) for file in (t1(1, SCALED), t1(2)))
    write_tables(tmp_path, MPRAGEMETA=mprage_meta(f"sc,1.5,{SCALED},2006-03-15,1,1"))
    found = read(tmp_path)
    assert values(found, "image", "cdr_gap") == [[str(listed), -7]]
    assert reasons(found)["999_S_9001_I2"].startswith("no scan date")


def test_five_digit_rids_stay_whole(tmp_path):
    for subject in ("999_S_19002", "999_S_9002"):
        write_image(tmp_path / "ADNI", subject, "MPRAGE", "2024-02-10", subject[6:])
    write_tables(tmp_path, DXSUM="PHASE,RID,EXAMDATE,DIAGNOSIS\nADNI4,19002,2024-02-06,3")
    assert values(read(tmp_path), "subject", "site", "diagnosis") == [
        ["999_S_19002", "999", "AD"],
        ["999_S_9002", "999", None],
    ]


def test_images_need_their_tables(t1, tmp_path):
    t1()
    with pytest.raises(InputError, match="images from ADNI, but none of its clinical tables"):
        read(tmp_path / "ADNI")


def test_a_download_without_a_t1_says_so(t1, tmp_path):
    t1(description="Axial FLAIR")
    with pytest.raises(InputError, match="not a T1: Axial_FLAIR"):
        read(tmp_path)


def test_a_listed_date_is_never_guessed(t1, tmp_path):
    write_tables(tmp_path, MPRAGEMETA=mprage_meta("sc,1.5,MPRAGE,03/04/2006,1,1"))
    with pytest.raises(InputError, match=r"row 2, column ScanDate: .*03/04/2006"):
        read(tmp_path)
