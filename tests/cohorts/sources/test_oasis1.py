import pandas as pd
import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.cohorts.selection import choose_people
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

INVENTED = """ID,M/F,Hand,Age,Educ,SES,MMSE,CDR,eTIV,nWBV,ASF,Delay
OAS1_9001_MR1,F,R,77,3,2,24,0.5,1390,0.712,1.263,N/A
OAS1_9002_MR1,M,R,23,,,,,1610,0.851,1.090,N/A
OAS1_9002_MR2,M,R,23,,,,,1604,0.849,1.094,17
"""
PROCESSED = "disc1/OAS1_9001_MR1/PROCESSED/MPRAGE"
NATIVE = f"{PROCESSED}/SUBJ_111/OAS1_9001_MR1_mpr_n3_anon_sbj_111.hdr"
ATLAS = f"{PROCESSED}/T88_111/OAS1_9001_MR1_mpr_n3_anon_111_t88_masked_gfc.hdr"


@pytest.fixture
def download(tmp_path):
    folder = tmp_path / "oasis"
    for name in (NATIVE, ATLAS, "disc1/OAS1_9001_MR1/RAW/OAS1_9001_MR1_mpr-1_anon.hdr"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
        (folder / name).with_suffix(".img").touch()
    (folder / "any name.csv").write_text(INVENTED)
    return folder


@pytest.fixture
def real_table(real_data):
    return real_data / "oasis-tables" / "oasis_cross-sectional.csv"


def class_sizes(path, task):
    selection = choose_people(read_manifest(path), People(task=task), seed=0, needs_image=False)
    return selection.rows["label"].value_counts().to_dict()


def test_volumes_come_in_mm3_and_a_rescan_is_the_same_person(download, tmp_path):
    rows = read_manifest(manifest(download / "any name.csv", tmp_path / "m.csv"))
    assert rows[["subject", "scan", "day", "icv", "whole_brain"]].to_numpy().tolist() == [
        ["OAS1_9001", "OAS1_9001_MR1", 0, 1_390_000, 989_680],
        ["OAS1_9002", "OAS1_9002_MR2", 17, 1_604_000, 1_361_796],
    ]
    assert rows["diagnosis"].fillna("").to_list() == ["MCI", ""]


@pytest.mark.parametrize("names", [["."], ["any name.csv", "disc1"], [".", "any name.csv"]])
def test_the_tree_gives_the_averaged_scan(download, tmp_path, names):
    out = manifest([download / name for name in names], tmp_path / "m.csv")
    assert read_manifest(out)["image"].to_list() == [str(download / NATIVE)]
    assert read_exclusions(out)["scan"].to_list() == ["OAS1_9002_MR1", "OAS1_9002_MR2"]


def test_aligned_takes_the_brains_in_atlas_space(download, tmp_path):
    rows = read_manifest(manifest(download, tmp_path / "m.csv", aligned=True))
    assert rows[["image", "space"]].to_numpy().tolist() == [[str(download / ATLAS), "aligned"]]


def test_a_tree_needs_its_table(download, tmp_path):
    with pytest.raises(InputError, match="no table of people"):
        manifest(download / "disc1", tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("good", "bad", "column"),
    [("0.712", "712", "nWBV"), ("1390", "1390000", "eTIV"), ("OAS1_9001_MR1", "mean", "ID")],
)
def test_an_impossible_cell_is_named_as_the_table_has_it(tmp_path, good, bad, column):
    (tmp_path / "t.csv").write_text(INVENTED.replace(good, bad))
    with pytest.raises(InputError, match=f"row 2, column {column}: cannot be '{bad}'"):
        manifest(tmp_path / "t.csv", tmp_path / "m.csv")


def test_the_real_table_gives_the_known_counts(real_table, tmp_path):
    out = manifest(real_table, tmp_path / "m.csv", people=People(visits="all"))
    rows = read_manifest(out)
    assert (len(rows), rows["subject"].nunique()) == (436, 416)
    assert rows["cdr"].fillna(-1).value_counts().to_dict() == {
        0: 135,
        0.5: 70,
        1: 28,
        2: 2,
        -1: 201,
    }
    assert class_sizes(out, "ad-vs-cn") == {"CN": 98, "AD": 30}
    assert class_sizes(out, "impaired-vs-cn") == {"CN": 98, "impaired": 100}


def test_the_real_workbook_agrees_with_the_csv(real_table, tmp_path):
    (workbook,) = real_table.parent.glob("oasis_cross-sectional-*.xlsx")
    pd.testing.assert_frame_equal(
        read_manifest(manifest(workbook, tmp_path / "a.csv")),
        read_manifest(manifest(real_table, tmp_path / "b.csv")),
    )


def test_the_real_slabs_and_tree_find_their_rows(real_data, real_table, tmp_path):
    out = manifest(real_table, tmp_path / "m.csv", images=real_data / "oasis1-slabs", aligned=True)
    assert class_sizes(out, "three-class") == {"CN": 72, "MCI": 70, "AD": 28}
    assert len(read_exclusions(out)) == 436 - 170

    rows = read_manifest(manifest([real_table, real_data / "oasis1-headers"], out))
    assert rows["image"].str.endswith("_sbj_111.hdr").to_list() == [True] * 4
