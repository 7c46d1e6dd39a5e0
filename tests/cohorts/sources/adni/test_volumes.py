import pytest
from invented.ida import read, values, write_csv, write_tables

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.tables.faults import fault_list

ROW = {
    **{"RID": 9001, "EXAMDATE": "2006-03-15", "IMAGEUID": 1, "OVERALLQC": "Pass"},
    **{"ST10CV": 1_500_000, "ST154SV": 600_000, "ST152SV": 450_000, "ST7SV": 1_400},
    **{"ST29SV": 3_100, "ST88SV": 3_200, "ST12SV": 1_300, "ST71SV": 1_400},
    **{"ST37SV": 20_000, "ST96SV": 21_000, "ST30SV": 900, "ST89SV": 800},
    **{"ST24CV": 1_700, "ST83CV": 1_600},
}


@pytest.fixture
def ucsf(t1, tmp_path):
    t1()
    return lambda name, *rows: write_csv(tmp_path / f"{name}.csv", [ROW | row for row in rows])


def test_each_volume_has_its_column(ucsf, tmp_path):
    ucsf("UCSFFSX7_05Mar2025", {})
    (row,) = values(read(tmp_path), *VOLUMES, "volumes_source", "volumes_gap")
    assert row[:5] == [1_500_000, 600_000, 450_000, 450_000, 1_050_000]
    assert row[5:] == [3100, 3200, 1300, 1400, 20_900, 21_800, 1700, 1600, "UCSF FreeSurfer 7", 0]


def test_version_4_is_known_by_its_columns_and_sums_the_parts(ucsf, tmp_path):
    parts = {"ST19SV": 200_000, "ST78SV": 210_000, "ST20SV": 220_000, "ST79SV": 230_000}
    ucsf("volumes", {"ST154SV": None, "ST152SV": None, "ST17SV": 50_000, **parts})
    assert values(read(tmp_path), "gray_matter", "white_matter", "volumes_source") == [
        [410_000 + 50_000 + 9_000, 450_000, "UCSF FreeSurfer 4.3"]
    ]


def test_the_image_id_comes_before_the_date(t1, ucsf, tmp_path):
    t1(2, date="2012-03-15")
    ucsf(
        "UCSFFSX7",
        {"IMAGEUID": 50, "ST29SV": 3_000},
        {"EXAMDATE": None},
        {"IMAGEUID": 51, "EXAMDATE": "2012-03-18", "ST29SV": 2_500},
    )
    assert values(read(tmp_path), "hippocampus_left", "volumes_gap") == [[3_100, 0], [2_500, 3]]


def test_only_the_version_that_covers_most_scans_is_used(t1, ucsf, tmp_path):
    t1(2, date="2012-03-15")
    t1(3, date="2018-03-15")
    ucsf("UCSFFSX51_11_08_19_05Mar2025", {}, {"IMAGEUID": 2})
    ucsf("UCSFFSX6", {"IMAGEUID": 3})
    ucsf("UCSFFSL51", {}, {"IMAGEUID": 2}, {"IMAGEUID": 3})
    found = read(tmp_path)
    assert values(found, "volumes_source") == ["UCSF FreeSurfer 5.1"] * 2 + [None]
    assert any("Not used" in note and "FreeSurfer 6 (1)" in note for note in found.notes)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ({"OVERALLQC": "Fail", "ST29SV": 3}, [None, None, None]),
        ({"OVERALLQC": "Hippocampus Only"}, [3_100, None, None]),
        ({"OVERALLQC": "Partial", "TEMPQC": "Fail"}, [3_100, None, 1_500_000]),
        ({"OVERALLQC": None}, [3_100, 1_700, 1_500_000]),
    ],
)
def test_what_failed_qc_is_missing(ucsf, tmp_path, verdicts, expected):
    ucsf("UCSFFSX7", verdicts, {"IMAGEUID": 9, "EXAMDATE": "2006-06-20"})
    found = read(tmp_path)
    assert values(found, "hippocampus_left", "entorhinal_left", "icv") == [expected]
    assert fault_list(found.rows).empty


@pytest.mark.parametrize(
    ("cells", "message"),
    [({"ST29SV": 3.1}, "column ST29SV: cannot be '3.1'"), ({"ST10CV": 900_000}, "csf -150000")],
)
def test_an_impossible_volume_is_a_fault(ucsf, tmp_path, cells, message):
    ucsf("UCSFFSX7", cells)
    (problem,) = fault_list(read(tmp_path).rows)["problem"]
    assert "UCSFFSX7.csv, row 2" in problem
    assert message in problem


def test_adnimerge_gives_the_totals(t1, tmp_path):
    t1()
    write_tables(
        tmp_path,
        ADNIMERGE="""RID,EXAMDATE,DX_bl,FSVERSION,WholeBrain,ICV
            9001,2006-04-03,CN,Cross-Sectional FreeSurfer (5.1),1000000,1400000""",
    )
    assert values(read(tmp_path), "csf", "volumes_source", "volumes_gap") == [
        [400_000, "ADNIMERGE FreeSurfer 5.1", 19]
    ]
