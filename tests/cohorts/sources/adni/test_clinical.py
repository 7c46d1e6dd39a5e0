import pytest
from invented.ida import read, reasons, values, write_tables

from keras_ad.cohorts.tables.faults import fault_list
from keras_ad.errors import InputError

ADNIMERGE = """
    RID,COLPROT,PTID,VISCODE,EXAMDATE,DX_bl,AGE,PTGENDER,APOE4,CDRSB,MMSE,FAQ,DX,EXAMDATE_bl
    9001,ADNI1,999_S_9001,bl,2006-04-03,LMCI,71.2,Female,2,1.5,27,3,MCI,2006-04-03
    9001,ADNI1,999_S_9001,m24,2008-04-03,LMCI,71.2,Female,2,5,22,14,MCI to Dementia,2006-04-03"""


def test_adnimerge_alone_gives_a_row_per_visit_with_the_age_at_that_visit(tmp_path):
    write_tables(tmp_path, anything=ADNIMERGE)
    found = read(tmp_path / "anything.csv")
    assert values(found, "scan", "age", "sex", "mmse", "cdr_sb", "faq", "apoe", "diagnosis") == [
        ["999_S_9001_2006-04-03", 71.2, "F", 27, 1.5, 3, "4/4", "MCI"],
        ["999_S_9001_2008-04-03", 73.2, "F", 22, 5, 14, "4/4", "AD"],
    ]
    assert "ADNI has no table CDR: no global CDR." in found.notes


def test_a_tables_own_visit_replaces_adnimerges(t1, tmp_path):
    t1(1, date="2006-04-01")
    t1(2, date="2008-04-03")
    write_tables(
        tmp_path,
        ADNIMERGE=ADNIMERGE,
        MMSE="PHASE,RID,VISCODE,VISDATE,MMSCORE\nADNI1,9001,sc,2006-03-08,27",
        DXSUM="PHASE,RID,EXAMDATE,DIAGNOSIS,DXDDUE\nADNI1,9001,2008-04-20,3,2",
    )
    assert values(read(tmp_path), "mmse", "mmse_gap", "diagnosis", "other_dementia") == [
        [27, -24, "MCI", None],
        [22, 0, None, "yes"],
    ]


def test_the_nearest_value_counts_and_not_the_visit_code(t1, tmp_path):
    t1(1)
    t1(2, date="2012-03-15")
    write_tables(
        tmp_path,
        MMSE="""PHASE,RID,VISCODE,VISDATE,MMDATE,MMSCORE
            ADNI1,9001,sc,2006-02-13,1,26
            ADNI1,9001,bl,2006-03-15,1,-1
            ADNI1,9001,uns1,2006-03-16,1,-4.0
            ADNI1,9001,m06,2006-09-01,1,20
            ADNI2,9001,v06,2012-09-12,0,11""",
    )
    found = read(tmp_path)
    assert values(found, "mmse", "mmse_gap") == [[26, -30], [None, None]]
    assert fault_list(found.rows).empty
    assert values(read(tmp_path, max_gap_days=181), "mmse") == [26, 11]


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        *(("DXCHANGE", code, ["CN", None]) for code in "179"),
        *(("DXCHANGE", code, ["MCI", None]) for code in "248"),
        *(("DXCHANGE", code, ["AD", None]) for code in "356"),
        ("DXCHANGE,DXCURREN,DIAGNOSIS", "-4,2.0,", ["MCI", None]),
        ("DXCURREN,DXAD,DXOTHDEM", "3,1,1", ["AD", None]),
        ("DXCURREN,DXAD,DXOTHDEM", "3,-4,1", [None, "yes"]),
        ("DIAGNOSIS,DXDDUE", "3,2", [None, "yes"]),
        ("DIAGNOSIS,DXDDUE", "Dementia,Dementia due to Alzheimer's Disease", ["AD", None]),
        ("DIAGNOSIS", "10", [None, None]),
    ],
)
def test_the_diagnosis_codes_of_every_phase(t1, tmp_path, columns, cells, expected):
    t1()
    write_tables(tmp_path, dx=f"Phase,RID,EXAMDATE,{columns}\nADNI1,9001,2006-03-20,{cells}")
    found = read(tmp_path)
    assert values(found, "diagnosis", "other_dementia") == [expected]
    assert fault_list(found.rows).empty


@pytest.mark.parametrize(("boxes", "total"), [("1,0.5,0.5,0,0,1", 3), ("1,1,1,1,1,-1", None)])
def test_the_sum_of_boxes_needs_all_six(t1, tmp_path, boxes, total):
    t1()
    header = "Phase,RID,EXAMDATE,CDGLOBAL,CDMEMORY,CDORIENT,CDJUDGE,CDCOMMUN,CDHOME,CDCARE"
    write_tables(tmp_path, CDR=f"{header}\nADNI1,9001,2006-03-08,0.5,{boxes}")
    assert values(read(tmp_path), "cdr", "cdr_sb") == [[0.5, total]]


def test_the_registry_dates_a_form_that_has_no_date(t1, tmp_path):
    t1(date="2012-03-15")
    write_tables(
        tmp_path, FAQ="Phase,RID,VISCODE,USERDATE,EXAMDATE,FAQTOTAL\nADNI2,9001,v07,2012-03-15,,12"
    )
    assert values(found := read(tmp_path), "faq") == [None]
    assert "no date. The table REGISTRY may have it" in found.notes[-1]
    write_tables(tmp_path, dates="Phase,RID,VISCODE,EXAMDATE\nADNI2,9001,v07,2012-03-25")
    assert values(read(tmp_path), "faq", "faq_gap") == [[12, 10]]


@pytest.mark.parametrize(
    ("columns", "cells", "age"),
    [
        *(("PTDOB", birth, 70.5) for birth in ("09/1935", "Sep-35", "1935-09-01", "9/1/1935")),
        ("PTDOBMM,PTDOBYY", "9,1935", 70.5),
        *(("PTDOB", birth, 70.5) for birth in ("01-Sep-35", "9/1/35", "01.09.35")),
        *(("PTDOBYY", birth, 71) for birth in ("1935-01-01", "1/1/35", "01-Jan-35")),
    ],
)
def test_age_comes_from_the_birth_in_any_of_a_persons_rows(t1, tmp_path, columns, cells, age):
    t1()
    rows = f"ADNI2,9001,-4,-1{',' * (1 + cells.count(','))}\nADNI1,9001,1,16,{cells}"
    write_tables(tmp_path, PTDEMOG=f"PHASE,RID,PTGENDER,PTEDUCAT,{columns}\n{rows}")
    assert values(read(tmp_path), "age", "sex", "education") == [[age, "M", 16]]


@pytest.mark.parametrize("text", ["GENOTYPE\nADNI1,9001,3/4", "APGEN1,APGEN2\nADNI1,9001,4,3"])
def test_apoe_in_the_new_table_and_the_old(t1, tmp_path, text):
    t1()
    write_tables(tmp_path, APOERES=f"Phase,RID,{text}")
    assert values(read(tmp_path), "apoe") == ["3/4"]


def test_the_newest_download_wins_and_look_alikes_never(t1, tmp_path):
    t1()
    faq = "PHASE,RID,VISDATE,FAQTOTAL\nADNI1,9001,2006-03-{},{}".format
    write_tables(
        tmp_path,
        FAQ=faq(15, 1),
        FAQ_28Sep2024=faq(15, 2),
        FAQ_05Mar2025=faq(20, 3),
        BHR_SP_FAQ_01Jan2026=faq(15, 4),
        RMT_APOERES_01Jan2026="PHASE,RID,GENOTYPE\nADNI4,9001,4/4",
    )
    assert values(read(tmp_path), "faq", "apoe") == [[3, None]]


def test_an_impossible_value_waits_beside_the_scan_that_would_use_it(t1, tmp_path):
    t1(1)
    t1(2, date="2008-04-03")
    write_tables(tmp_path, ADNIMERGE=ADNIMERGE.replace(",22,", ",45,"))
    ((scan, problem),) = fault_list(read(tmp_path).rows)[["scan", "problem"]].to_numpy()
    assert scan == "999_S_9001_I2"
    assert "ADNIMERGE.csv, row 3, column MMSE: cannot be '45'" in problem


def test_the_problems_of_all_tables_come_at_once(tmp_path):
    write_tables(
        tmp_path,
        MMSE="PHASE,RID,VISDATE,MMSCORE\nADNI1,mean,2006-03-08,27",
        FAQ="PHASE,RID,VISDATE,FAQTOTAL\nADNI1,9001,2006-03-08,2,7",
    )
    with pytest.raises(InputError, match=r"(?s)FAQ.csv, row 2.*MMSE.csv, row 2, column RID"):
        read(tmp_path)


def test_a_person_without_an_image_is_listed(t1, tmp_path):
    t1()
    write_tables(tmp_path, MMSE="PHASE,PTID,RID,VISDATE,MMSCORE\nADNI1,999_S_0007,7,2006-03-08,27")
    assert reasons(read(tmp_path)) == {"999_S_0007": "no image on disk or in a list"}


def test_tables_alone_make_one_visit_of_nearby_forms(t1, tmp_path):
    write_tables(tmp_path, MMSE="PHASE,RID,VISDATE,MMSCORE\nADNI1,9001,2006-03-01,27")
    assert values(read(tmp_path), "cdr", "mmse", "phase") == [
        [0.5, 27, "ADNI1"],
        [1, None, "ADNI2"],
        [2, None, "ADNI3"],
    ]


def test_tables_without_any_date_are_refused(tmp_path):
    write_tables(tmp_path, APOERES="PHASE,RID,GENOTYPE\nADNI1,9001,3/4")
    with pytest.raises(InputError, match="No visit has a date"):
        read(tmp_path)


@pytest.mark.parametrize("cell", ["4-Mar", "03. Apr", "Mar-04", "2025-03-04", "3/4/2025"])
def test_a_genotype_survives_being_made_a_date(t1, tmp_path, cell):
    t1()
    write_tables(tmp_path, APOERES=f"PHASE,RID,GENOTYPE\nADNI1,9001,{cell}")
    assert values(read(tmp_path), "apoe") == ["3/4"]
