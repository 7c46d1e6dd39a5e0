import pytest
from invented.ida import read, reasons, values, write_image, write_tables

from keras_ad.cohorts.tables.faults import fault_list
from keras_ad.errors import InputError

TABLES = {
    "aibl_ptdemog": "RID,SITEID,VISCODE,PTGENDER,PTDOB\n12,1,bl,2,/1938",
    "aibl_apoeres": "RID,SITEID,VISCODE,APGEN1,APGEN2\n12,1,bl,4,3",
    "aibl_mmse": """RID,SITEID,VISCODE,EXAMDATE,MMSCORE
        12,1,bl,03/04/2008,28
        12,1,m18,-4,24
        12,1,m36,03/04/2011,-4""",
    "aibl_cdr": "RID,SITEID,VISCODE,EXAMDATE,CDGLOBAL\n12,1,bl,03/04/2008,0\n12,1,m18,-4,-4",
    "aibl_pdxconv": "RID,SITEID,VISCODE,DXCURREN\n12,1,bl,1\n12,1,m18,2\n12,1,m36,3",
    "aibl_mrimeta": "RID,SITEID,VISCODE,EXAMDATE\n12,1,bl,04/02/2008",
    "aibl_mri3meta": "RID,SITEID,VISCODE,EXAMDATE\n12,1,m18,10/01/2009",
    "aibl_flutemeta": "RID,SITEID,VISCODE,EXAMDATE\n12,1,bl,04/02/2008,measured, twice",
}


@pytest.fixture
def t1(tmp_path):
    write_tables(tmp_path, **TABLES)

    def write(image=1, description="MPRAGE ADNI confirmed", date="2008-04-02", rid=12):
        return write_image(tmp_path / "AIBL", rid, description, date, image, dicom=True)

    return write


def test_a_scan_gets_its_visit_from_the_mri_tables_or_else_from_the_date(t1, tmp_path):
    t1(1)
    t1(2, date="2009-10-01")
    t1(3, date="2011-03-14")
    t1(4, date="2013-01-01")
    found = read(tmp_path)
    assert values(found, "age", "mmse", "cdr", "diagnosis", "diagnosis_gap", "field_strength") == [
        [70, 28, 0, "CN", -29, "1.5"],
        [71, 24, None, "MCI", 0, "3"],
        [73, None, None, "AD", -10, None],
        [75, None, None, None, None, None],
    ]
    assert values(found, "subject", "cohort", "sex", "apoe", "site")[0] == [
        *("AIBL_12", "AIBL", "F", "3/4", "1")
    ]
    assert fault_list(found.rows).empty


def test_the_scans_own_visit_is_no_use_if_it_is_too_far(t1, tmp_path):
    t1()
    assert values(read(tmp_path, max_gap_days=28), "mmse", "diagnosis") == [[None, None]]


def test_the_adni_protocol_comes_first_and_then_the_first_take(t1, tmp_path):
    best_first = ["MPRAGE", "MPRAGE_ADNI_confirmed_RPT", "MPRAGE_SAG_ISO_p2", "MPRAGESAGISOp2ND"]
    for image, description in enumerate(reversed(best_first), start=1):
        folder = t1(image, description)
        assert values(read(tmp_path), "image") == [str(folder)]


def test_the_sample_folder_is_nobody(t1, tmp_path):
    t1(1)
    t1(2, rid="0151083")
    found = read(tmp_path)
    assert values(found, "subject") == ["AIBL_12"]
    assert reasons(found) == {"0151083_I2": "not a participant"}


@pytest.mark.parametrize(("cells", "other"), [("7,-4", None), ("7,1", "yes")])
def test_another_code_is_no_diagnosis(t1, tmp_path, cells, other):
    t1()
    write_tables(tmp_path, aibl_pdxconv=f"RID,SITEID,VISCODE,DXCURREN,DXOTHDEM\n12,1,bl,{cells}")
    assert values(read(tmp_path), "diagnosis", "other_dementia") == [[None, other]]


def test_tables_alone_give_a_row_per_visit(t1, tmp_path):
    assert values(read(tmp_path), "scan", "diagnosis") == [
        ["AIBL_12_2008-03-04", "CN"],
        ["AIBL_12_2009-10-01", "MCI"],
        ["AIBL_12_2011-03-04", "AD"],
    ]


def test_a_table_without_visit_codes_is_joined_by_date(t1, tmp_path):
    t1()
    write_tables(tmp_path, aibl_mmse="RID,EXAMDATE,MMSCORE\n12,04/01/2008,27")
    assert values(read(tmp_path), "mmse", "mmse_gap") == [[27, -1]]


def test_images_need_their_tables(t1, tmp_path):
    t1()
    with pytest.raises(InputError, match="images from AIBL, but none of its clinical tables"):
        read(tmp_path / "AIBL")


def test_diagnoses_that_nothing_dates_are_counted(t1, tmp_path):
    t1()
    found = read(tmp_path / "AIBL", tmp_path / "aibl_pdxconv.csv")
    assert values(found, "diagnosis") == [None]
    assert found.notes[-1].startswith("AIBL: 3 rows are not used, as their visit has no date.")


@pytest.mark.parametrize("table", ["aibl_mmse", "aibl_mrimeta"])
@pytest.mark.parametrize("code", ["b1", "-4"])
def test_a_mistyped_visit_code_loses_no_score_and_is_named(t1, tmp_path, table, code):
    t1()
    rows = TABLES[table].replace("bl", code) + "\n13,1,bl,01/01/2008"
    write_tables(tmp_path, **{table: rows + ",30" * (table == "aibl_mmse")})
    found = read(tmp_path)
    assert values(found, "mmse", "cdr", "diagnosis") == [[28, 0, "CN"]]
    assert any(f"{table}.csv, row 2: VISCODE is not" in note for note in found.notes)


def test_an_unusual_visit_code_that_the_tables_share_is_a_visit(t1, tmp_path):
    t1()
    renamed = {name: rows.replace("bl", "sc") for name, rows in TABLES.items()}
    renamed["aibl_mmse"] += "\n12,1,bl,04/03/2008,20"
    write_tables(tmp_path, **renamed)
    assert values(read(tmp_path), "mmse", "cdr", "diagnosis") == [[28, 0, "CN"]]


@pytest.mark.parametrize("code", ["b1", "m81"])
def test_a_slip_that_passes_for_a_visit_loses_no_score(t1, tmp_path, code):
    t1()
    slips = {name: TABLES[name].replace("bl", code) for name in ("aibl_mmse", "aibl_cdr")}
    write_tables(tmp_path, **slips)
    assert values(read(tmp_path), "mmse", "cdr", "cdr_gap", "diagnosis") == [[28, 0, -29, "CN"]]
