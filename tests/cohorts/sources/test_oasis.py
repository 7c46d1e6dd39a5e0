import io

import pandas as pd
import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.cohorts.people.selection import choose_people
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

INVENTED = """ID,M/F,Hand,Age,Educ,SES,MMSE,CDR,eTIV,nWBV,ASF,Delay
OAS1_9001_MR1,F,R,77,3,2,24,0.5,1390,0.712,1.263,N/A
OAS1_9002_MR1,M,R,23,,,,,1610,0.851,1.090,N/A
OAS1_9002_MR2,M,R,23,,,,,1604,0.849,1.094,17
"""
LONGITUDINAL = """\
Subject ID,MRI ID,Group,Visit,MR Delay,M/F,Hand,Age,EDUC,SES,MMSE,CDR,eTIV,nWBV,ASF
OAS2_9001,OAS2_9001_MR1,Converted,1,0,F,R,78,14,2,29,0,1420,0.741,1.236
OAS2_9001,OAS2_9001_MR2,Converted,2,812,F,R,80,14,2,26,0.5,1424,0.722,1.232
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


@pytest.fixture
def convert(tmp_path):
    """All visits, from a folder with these files."""

    def convert(files, name="study", **options):
        for file, text in files.items():
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(text)
        out = tmp_path / "m.csv"
        return read_manifest(manifest(tmp_path / name, out, people=People(visits="all"), **options))

    return convert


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


def test_an_impossible_brain_from_possible_cells_is_reported(tmp_path):
    (tmp_path / "t.csv").write_text(INVENTED.replace("1390,0.712", "410,0.412"))
    with pytest.raises(InputError, match="row 2: eTIV and nWBV make whole_brain 168920,"):
        manifest(tmp_path / "t.csv", tmp_path / "m.csv")


def test_without_the_average_the_first_raw_run_is_taken(convert):
    runs = [f"OAS1_9001_MR1/RAW/OAS1_9001_MR1_mpr-{run}_anon.hdr" for run in (2, 1)]
    rows = convert({"t.csv": INVENTED, **dict.fromkeys(runs, "")})
    assert rows["image"].str.endswith(runs[1]).to_list() == [True]


@pytest.mark.parametrize(
    ("image", "aligned", "remedy"),
    [(ATLAS, False, "Add --aligned"), (NATIVE, True, "Leave out --aligned")],
)
def test_atlas_space_and_native_space_are_not_confused(convert, image, aligned, remedy):
    with pytest.raises(InputError, match=remedy):
        convert({"t.csv": INVENTED, image: ""}, aligned=aligned)


def test_oasis2_labels_each_visit_by_its_own_cdr(convert):
    rows = convert({"t.csv": LONGITUDINAL})
    assert rows[["subject", "cohort", "day", "age", "diagnosis"]].to_numpy().tolist() == [
        ["OAS2_9001", "OASIS-2", 0, 78, "CN"],
        ["OAS2_9001", "OASIS-2", 812, 80, "MCI"],
    ]


def test_oasis2_takes_each_session_s_lowest_run(convert, tmp_path):
    names = [
        "9001_MR2/RAW/mpr-3",
        "9001_MR2/RAW/mpr-2",
        "9001_MR2/RAW/3906-3",
        "9002_MR1/RAW/mpr-1",
    ]
    pairs = [
        f"OAS2_RAW_PART1/OAS2_{name}.nifti.{half}" for name in names for half in ("hdr", "img")
    ]
    rows = convert({"t.csv": LONGITUDINAL, **dict.fromkeys(pairs, "")})
    assert rows["image"].to_list() == [str(tmp_path / "study" / pairs[2])]
    assert read_exclusions(tmp_path / "m.csv").set_index("scan")["reason"].to_dict() == {
        "OAS2_9001_MR1": "no image",
        "OAS2_9001_MR2/mpr-3.nifti.hdr": "another run is used: mpr-2.nifti.hdr",
        "OAS2_9002_MR1": "not in the table",
    }


def as_r_saves_it(rows):
    rows = rows.rename(columns=lambda name: name.replace(" ", ".").replace("/", "."))
    return rows.assign(X=[1, 2]).to_csv(quoting=2)


@pytest.mark.parametrize(
    "saved",
    [
        as_r_saves_it,
        lambda rows: rows[rows.columns[::-1]].to_csv(index=False, sep=";", decimal=","),
        lambda rows: rows.rename(columns={"M/F": "Gender", "MRI ID": "session"}).to_csv(),
        lambda rows: rows.drop(columns="MRI ID").to_csv(index=False),
        lambda rows: rows.assign(eTIV=[1419.5, 1424.31], nWBV=[0.7405, 0.72214]).to_csv(),
        lambda rows: rows.to_csv(index=False).lower(),
    ],
    ids=["R", "reordered", "renamed", "no MRI ID", "the workbook's digits", "lower case"],
)
def test_a_copy_that_was_passed_on_gives_the_same_manifest(convert, saved):
    copy = saved(pd.read_csv(io.StringIO(LONGITUDINAL)))
    original = convert({"t.csv": LONGITUDINAL})
    pd.testing.assert_frame_equal(convert({"t.csv": copy}, "copy"), original, check_like=True)
    both = convert({"a.csv": LONGITUDINAL, "old/b.csv": copy}, "both")
    pd.testing.assert_frame_equal(both, original)


def test_copies_that_disagree_are_refused(convert):
    filled_in = INVENTED.replace("23,,,,,1610", "23,,,,0,1610")
    with pytest.raises(InputError, match=r"b\.csv, row 3: cdr is 0, but empty in .*a\.csv, row 3"):
        convert({"a.csv": INVENTED, "b.csv": filled_in})


def test_the_reliability_table_adds_nothing_to_the_main_one(convert):
    header, *_, rescan = INVENTED.splitlines()
    rescans = f"{header}\n{rescan.replace(',17', ',')}\n"
    assert convert({"a.csv": rescans, "b.csv": INVENTED})["day"].to_list() == [0, 0, 17]
    assert convert({"a.csv": rescans}, "alone")["scan"].to_list() == ["OAS1_9002_MR2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONGITUDINAL.replace("OAS2_9001,OAS2_9001_MR2", "OAS2_9002,OAS2_9001_MR2"), "Subject ID"),
        (LONGITUDINAL.replace(",F,", ",0,"), "row 2, column M/F: cannot be '0'"),
        (INVENTED.replace("M", "1").replace("1/F", "M/F"), "cannot be 'OAS1_9001_1R1'"),
        (INVENTED + INVENTED.splitlines()[1], "row 5: OAS1_9001_MR1 is a duplicate"),
        ("Group,M/F,Age,CDR,nWBV\nDemented,F,78,1,0.7\n", "no IDs .* both sides of a split"),
        (INVENTED.splitlines()[0], "no rows under the header"),
    ],
)
def test_a_spoiled_copy_is_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        manifest(tmp_path / "t.csv", tmp_path / "m.csv", people=People(visits="all"))


def test_the_real_oasis2_copies_agree(real_data, tmp_path):
    copies = [
        real_data / "oasis-tables" / f"oasis_longitudinal{x}.csv" for x in ("", ".semicolons")
    ]
    commas, semicolons, both = (
        read_manifest(manifest(sources, tmp_path / "m.csv", people=People(visits="all")))
        for sources in (*copies, copies)
    )
    assert (len(commas), commas["subject"].nunique()) == (373, 150)
    pd.testing.assert_frame_equal(semicolons, commas)
    pd.testing.assert_frame_equal(both, commas)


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
