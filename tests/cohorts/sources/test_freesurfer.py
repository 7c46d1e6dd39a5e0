import shutil

import pytest
from invented import freesurfer as fs
from invented import oasis3

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

EXPECTED = {
    "icv": 1_500_000,
    "gray_matter": 600_000,
    "white_matter": 450_000,
    "csf": 400_000,
    "whole_brain": 1_100_000,
    "hippocampus_left": 4000,
    "hippocampus_right": 4010,
    "amygdala_left": 1500,
    "amygdala_right": 1510,
    "ventricle_left": 9400.75,
    "ventricle_right": 9420.75,
    "entorhinal_left": 1800,
    "entorhinal_right": 1810,
}
PARTS = ("Hippocampus", "Amygdala", "Lateral-Ventricle", "Inf-Lat-Vent")
OASIS1 = """ID,M/F,Hand,Age,Educ,SES,MMSE,CDR,eTIV,nWBV,ASF,Delay
OAS1_9001_MR1,F,R,77,3,2,24,1,1390,0.712,1.263,N/A
OAS1_9002_MR1,M,R,70,3,2,30,0,1610,0.851,1.090,N/A
OAS1_9002_MR2,M,R,70,3,2,30,0,1604,0.849,1.094,17
"""


@pytest.fixture
def read(tmp_path):
    def read(*sources, **people):
        paths = [tmp_path / source for source in sources]
        out = manifest(paths, tmp_path / "out/m.csv", people=People(visits="all", **people))
        return read_manifest(out).set_index("scan")

    return read


def volumes(row):
    return row[list(VOLUMES)].dropna().to_dict()


def hippocampi(rows):
    return rows["hippocampus_left"].dropna().to_dict()


@pytest.mark.parametrize(
    ("version", "source", "differences"),
    [
        ("4.5", "FreeSurfer 4", {"gray_matter": 600_100}),
        ("5.1", "FreeSurfer 5.0 or 5.1", {"whole_brain": 1_050_000, "csf": 450_000}),
        ("5.3", "FreeSurfer 5.2 or 5.3", {}),
        ("6", "FreeSurfer 6", {}),
        ("8.0.0", "FreeSurfer 8.0.0", {}),
    ],
)
def test_every_release_gives_all_volumes(read, tmp_path, version, source, differences):
    for name in ("P7", "fsaverage"):
        fs.write_subject(tmp_path / "subjects" / name, version)
    rows = read("subjects")
    assert rows["volumes_source"].to_dict() == {"P7": source}
    assert volumes(rows.loc["P7"]) == EXPECTED | differences
    assert "image" not in rows


def test_fastsurfer_is_named_though_freesurfer_wrote_its_stats(read, tmp_path):
    fs.write_subject(tmp_path / "P7", "8.0.0", parcellation="aparc.DKTatlas.mapped")
    row = read("P7").loc["P7"]
    assert row["volumes_source"] == "FastSurfer with FreeSurfer 8.0.0 (DKT atlas)"
    assert volumes(row) == EXPECTED


def test_fastsurfers_segmentation_alone_has_no_icv(read, tmp_path):
    parcels = {"ctx-lh-entorhinal": 1800, "ctx-rh-entorhinal": 1810, "ctx-lh-insula": 442_300}
    rows = fs.structures(**{"Cerebral-White-Matter": 224_995}) | parcels
    fs.write_segmentation(
        tmp_path / "P7/stats/aseg+DKT.stats", rows, (), "FastSurfer_version 2.3.3"
    )
    row = read("P7").loc["P7"]
    assert row["volumes_source"] == "FastSurfer 2.3.3 (segmentation only, DKT atlas)"
    measured = {name: mm3 for name, mm3 in EXPECTED.items() if name not in ("icv", "csf")}
    assert volumes(row) == measured | {"whole_brain": 1_050_000}


@pytest.mark.parametrize("separator", ["\t", ",", ";", " "])
@pytest.mark.parametrize("transposed", [False, True])
def test_tables_under_any_name_equal_the_folders(read, tmp_path, separator, transposed):
    tables = {
        "a.out": fs.aseg_table({"P7/": 4000, "P8/": 3000, "fsaverage/": 5000}),
        "b": fs.aparc_table(["P8", "P7"], "lh"),
        "c.csv": fs.aparc_table(["P7", "P8"], "rh"),
        "d.txt": fs.aparc_table(["P7"], "lh", "area"),
        "e.txt": fs.aseg_table({"P7": 170}, "Measure:mean"),
    }
    for name, rows in tables.items():
        rows = zip(*rows, strict=True) if transposed else rows
        fs.write_rows(tmp_path / "tables" / name, rows, separator)
    rows = read("tables")
    assert hippocampi(rows) == {"P7": 4000, "P8": 3000}
    assert volumes(rows.loc["P7"]) == EXPECTED
    assert set(rows["volumes_source"]) == {"FreeSurfer 6"}


def test_the_dkt_atlas_is_named_and_gives_way(read, tmp_path):
    fs.write_rows(tmp_path / "t/aseg", fs.aseg_table({"P7": 4000, "P8": 4000}))
    dkt = [["lh.aparc.DKTatlas.volume", "lh_entorhinal_volume"], ["P7", 1500], ["P8", 1500]]
    fs.write_rows(tmp_path / "t/dkt", dkt)
    fs.write_rows(tmp_path / "t/own", fs.aparc_table(["P7"], "lh"))
    assert read("t")[["entorhinal_left", "volumes_source"]].to_numpy().tolist() == [
        [1800, "FreeSurfer 6"],
        [1500, "FreeSurfer 6 (DKT atlas)"],
    ]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([fs.aparc_table(["P7"], "lh", "thickness")], "none of the volumes"),
        ([fs.aseg_table({"P7": 4.1})], "row 2: the run's measures make hippocampus_left 4.1,"),
        ([fs.aseg_table({"P7": 4000}), fs.aseg_table({"P7": 3000})], "two sets of volumes"),
    ],
)
def test_tables_that_cannot_be_used_are_refused(read, tmp_path, tables, message):
    for number, rows in enumerate(tables):
        fs.write_rows(tmp_path / f"t/{number}.txt", rows)
    with pytest.raises(InputError, match=message):
        read("t")


def test_a_damaged_run_is_named_or_blanked(read, tmp_path):
    for name, mm3 in {"P7": 4000, "P8": 0, "P9": 4000}.items():
        fs.write_subject(tmp_path / "s" / name, hippocampus=mm3)
    cut = tmp_path / "s/P9/stats/aseg.stats"
    cut.write_text(cut.read_text()[:-100])
    with pytest.raises(
        InputError, match=r"(?s)P8/stats: .* hippocampus_left 0,.*aseg.stats: cut off"
    ):
        read("s")
    assert hippocampi(read("s", blank_impossible=True)) == {"P7": 4000}


def test_runs_join_by_scan_and_replace_the_other_volumes(read, tmp_path):
    (tmp_path / "oasis.csv").write_text(OASIS1)
    for name in ("OAS1_9002_MR2", "OAS1_9001_MR2", "OAS1_9003_MR1"):
        fs.write_subject(tmp_path / "disc1" / name, "5.3")
    (tmp_path / "disc1/OAS1_9002_MR2/stats/lh.aparc.stats").unlink()
    rows = read("oasis.csv", "disc1")
    assert hippocampi(rows) == {"OAS1_9002_MR2": 4000}
    assert rows["icv"].to_list() == [1_390_000, 1_610_000, 1_500_000]
    assert rows["volumes_source"].str[:5].to_list() == ["OASIS", "OASIS", "FreeS"]
    assert read_exclusions(tmp_path / "out/m.csv")["subject"].to_list() == ["OAS1_9003"]


def test_no_volume_of_another_method_stays_in_the_row(read, tmp_path):
    (tmp_path / "p.csv").write_text("subject,entorhinal_left,volumes_gap\nP7,999,30\n")
    fs.write_rows(tmp_path / "aseg", fs.aseg_table({"P7": 4000}))
    assert read("p.csv", "aseg")[["entorhinal_left", "volumes_gap"]].isna().all(axis=None)


def test_oasis3_runs_join_by_day(read, tmp_path):
    person = oasis3.person_id(1)
    oasis3.write_table(tmp_path / "o", "demographics", [oasis3.demographics(person)])
    oasis3.write_table(tmp_path / "o", "UDSb4_cdr", [oasis3.rating(person, 100)])
    for day in (40, 140):
        oasis3.write_scan(tmp_path / "o", person, day)
    fs.write_subject(tmp_path / f"fs/{person}_Freesurfer53_d0140/DATA/{person}_MR_d0140", "5.3")
    rows = read("o", "fs")
    assert rows.dropna(subset="hippocampus_left")["day"].to_list() == [140]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"sub-1_ses-2_run-1": 3200, "sub-2": 3300}, {"sub-1_ses-2": 3200, "sub-2_ses-1": 3300}),
        ({"sub-1/ses-1": 3100, "ses-2/sub-1": 3200}, {"sub-1_ses-1": 3100, "sub-1_ses-2": 3200}),
        ({"sub-1": 3000, "sub-2_ses-2": 3000, "sub-2_ses-1": 3300}, {"sub-2_ses-1": 3300}),
        ({"sub-2_ses-1_run-1": 3000, "sub-2_ses-1_run-2": 3100}, {}),
        (
            {"sub-2": 1000, "sub-2_ses-1": 2000, "sub-2_ses-1.long.sub-2": 3000},
            {"sub-2_ses-1": 3000},
        ),
        (
            {"sub-1_ses-1": 3100, "sub-2_ses-1": 2000, "sub-2_ses-1.long.b": 3000, "b": 1000},
            {"sub-1_ses-1": 3100, "sub-2_ses-1": 2000},
        ),
    ],
)
def test_derivatives_of_a_bids_folder(read, tmp_path, runs, expected):
    for subject, session in ((1, 1), (1, 2), (2, 1)):
        folder = tmp_path / f"bids/sub-{subject}/ses-{session}/anat"
        folder.mkdir(parents=True)
        (folder / f"sub-{subject}_ses-{session}_T1w.nii").touch()
    for name, mm3 in runs.items():
        fs.write_subject(tmp_path / "bids/derivatives/freesurfer" / name, hippocampus=mm3)
    rows = read("bids")
    assert hippocampi(rows) == expected
    assert rows["image"].str.endswith("_T1w.nii").to_list() == [True] * 3


def test_of_two_tools_the_one_with_more_scans_is_used(read, tmp_path):
    fs.write_subject(tmp_path / "s/new/P7", "8.0.0")
    for name in ("P7", "P8"):
        fs.write_subject(tmp_path / "s/old" / name)
    assert read("s")["volumes_source"].to_list() == ["FreeSurfer 6"] * 2


def test_alone_the_sessions_of_a_person_stay_one_person(read, tmp_path):
    names = ["OAS1_9001_MR1", "OAS1_9001_MR2", "P7_tp1", "P7_tp2", "sub-1_ses-a", "sub-1_ses-b"]
    fs.write_rows(tmp_path / "aseg", fs.aseg_table(dict.fromkeys(names, 4000)))
    assert read("aseg")["subject"].value_counts().to_dict() == {"OAS1_9001": 2, "P7": 2, "sub-1": 2}


def test_files_copied_to_one_folder_are_known_by_their_prefix(read, tmp_path):
    fs.write_subject(tmp_path / "P7")
    (tmp_path / "flat").mkdir()
    for file in (tmp_path / "P7/stats").iterdir():
        shutil.copy(file, tmp_path / f"flat/P7_{file.name}")
    assert volumes(read("flat").loc["P7"]) == EXPECTED


def in_file(path, name, position):
    lines = (line.replace(",", " ").split() for line in path.read_text().splitlines())
    return float(next(cells for cells in lines if name in cells[:5])[position])


@pytest.mark.parametrize(
    ("folder", "source"),
    [
        ("freesurfer/v6/bert", "FreeSurfer 6"),
        ("freesurfer/v7.4.1/sub-002", "FreeSurfer 7.4.1"),
        ("heads/aomic-0001", "FreeSurfer 6"),
    ],
)
def test_real_volumes_equal_those_in_the_files(read, real_data, folder, source):
    (_, row), *others = read(real_data / folder).iterrows()
    aseg = real_data / folder / "stats/aseg.stats"
    icv, brain = (in_file(aseg, name, -2) for name in ("eTIV", "BrainSegVolNotVent"))
    expected = {"icv": icv, "whole_brain": brain, "csf": icv - brain}
    expected["gray_matter"] = in_file(aseg, "TotalGrayVol", -2)
    expected["white_matter"] = in_file(aseg, "CerebralWhiteMatterVol", -2)
    for side in ("left", "right"):
        mm3 = {name: in_file(aseg, f"{side.title()}-{name}", 3) for name in PARTS}
        aparc = aseg.with_name(f"{side[0]}h.aparc.stats")
        expected[f"hippocampus_{side}"] = mm3["Hippocampus"]
        expected[f"amygdala_{side}"] = mm3["Amygdala"]
        expected[f"ventricle_{side}"] = mm3["Lateral-Ventricle"] + mm3["Inf-Lat-Vent"]
        expected[f"entorhinal_{side}"] = in_file(aparc, "entorhinal", 3)
    assert volumes(row) == pytest.approx(expected, abs=1e-6)
    assert (row["volumes_source"], others) == (source, [])


def test_real_tables_equal_the_real_folder(read, real_data):
    tables, folder = (
        volumes(read(real_data / "freesurfer" / at).iloc[0]) for at in ("tables", "v6")
    )
    del folder["entorhinal_left"]  # There is no table of the left hemisphere.
    assert tables == pytest.approx(folder, abs=1e-4)


def test_real_participants_get_their_volumes(read, real_data):
    rows = read(real_data / "freesurfer/v7.4.1")
    assert rows[["age", *VOLUMES]].notna().all(axis="columns").to_list() == [True] * 3


def test_a_measure_may_be_the_first_line(read, tmp_path):
    fs.write_subject(tmp_path / "P7", "6")
    aseg = tmp_path / "P7/stats/aseg.stats"
    lines = aseg.read_text().splitlines(keepends=True)
    aseg.write_text("".join(sorted(lines, key=lambda line: "eTIV," not in line)))
    assert volumes(read("P7").loc["P7"]) == EXPECTED
