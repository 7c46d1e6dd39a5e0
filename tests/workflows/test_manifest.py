import re
import subprocess
import sys

import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest

PEOPLE = "subject,day,cdr,note\na,0,0,x\na,50,1,y\na,90,,z\nb,0,0,\nc,0,0,\nd,0,,\n"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text(PEOPLE)


def scans(out):
    return read_manifest(out)["scan"].to_list(), read_exclusions(out)["scan"].to_list()


def test_everyone_keeps_their_latest_labelled_scan(capsys):
    out = manifest("people.csv", "out/m.csv")
    assert scans(out) == (["a_d50", "b", "c", "d"], ["a_d0", "a_d90"])
    assert read_manifest(out).loc[0, ["diagnosis", "note"]].to_list() == ["AD", "y"]
    printed = capsys.readouterr().err
    assert "Found 6 scans of 4 people" in printed
    assert re.search(r"unnamed +CN +2\n *unnamed +AD +1", printed)
    assert "unless you name them: note" in printed


def test_a_manifest_of_a_manifest_is_the_same_and_keeps_the_exclusions():
    first = manifest("people.csv", "first.csv")
    second = manifest(first, "second.csv")
    assert second.read_text() == first.read_text()
    assert read_exclusions(second).equals(read_exclusions(first))


def test_balancing_writes_only_those_drawn():
    out = manifest("people.csv", "m.csv", people=People(balance=True))
    assert read_manifest(out)["diagnosis"].to_list() == ["AD", "CN"]
    assert len(read_exclusions(out)) == 4


def test_images_go_to_rows_and_the_rest_are_listed(tmp_path, capsys):
    for name in ("a_d0.nii", "b.nii.gz", "stranger.nii"):
        (tmp_path / name).touch()
    out = manifest("people.csv", "m.csv", images="*.nii*", aligned=True)
    assert scans(out) == (["a_d0", "b"], ["a_d50", "a_d90", "c", "d"])
    assert ",a_d0.nii,aligned," in out.read_text()
    assert "stranger.nii" in capsys.readouterr().err


def test_sources_are_pooled(tmp_path):
    (tmp_path / "more.tsv").write_text("subject\tcohort\tdiagnosis\ne\tclinic\tAD\n")
    rows = read_manifest(manifest(["people.csv", "more.tsv"], "m.csv"))
    assert rows["cohort"].to_list() == [*["unnamed"] * 4, "clinic"]
    assert rows["diagnosis"].fillna("").to_list() == ["AD", "CN", "CN", "", "AD"]


@pytest.mark.parametrize(
    ("other", "options", "messages"),
    [
        ("subject,image,age\ne,e.nii,700\nf,f.nii,70", {}, ["e.nii does not", "f.nii", "700"]),
        ("subject\nB", {}, ["B is a duplicate of", "people.csv, row 5"]),
        ("name,age\ne,70", {}, ["not recognised", "a BIDS folder"]),
        ("subject\ne", {"out": "other.csv"}, ["would overwrite a source"]),
        ("subject\ne", {"out": "."}, ["must name a CSV"]),
        ("subject\ne", {"out": "other.csv/m.csv"}, ["Choose another place"]),
        ("subject\ne", {"images": "."}, ["No scan has an ID", "stranger.nii"]),
        ("subject\ne", {"people": People(per_class=2)}, ["1 usable people in class AD"]),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, other, options, messages):
    (tmp_path / "other.csv").write_text(other)
    (tmp_path / "stranger.nii").touch()
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError) as raised:
        manifest(["people.csv", "other.csv"], **({"out": "m.csv"} | options))
    assert [message for message in messages if message not in str(raised.value)] == []
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_no_heavy_library_is_loaded():
    script = (
        "import sys; from keras_ad.workflows.manifest import manifest;"
        "manifest('people.csv', 'm.csv');"
        "print(*{'tensorflow', 'keras', 'torch', 'sklearn', 'nibabel'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == ""


@pytest.mark.parametrize(
    ("rows", "settings", "is_used"),
    [
        ("a,0,0,45,70\na,9,0,30,70", {}, False),
        ("a,0,0,45,70\na,9,0,30,70", {"visits": "all"}, True),
        ("a,0,0,30,70\na,9,45,30,70", {}, True),
        ("a,0.45,0,30,70\na,9,0,30,70", {}, True),
        ("a,0,0,45,50\nb,0,0,30,70", {"where": "age > 60"}, False),
        ("a,0,0,45,50\nb,0,0,30,70", {"where": "mmse > 20"}, True),
    ],
)
def test_an_impossible_value_matters_if_its_row_might_be_used(tmp_path, rows, settings, is_used):
    (tmp_path / "t.csv").write_text(f"subject,day,cdr,mmse,age\n{rows}\n")
    if is_used:
        with pytest.raises(InputError, match=r"(?s)t.csv, row \d, column.*45.*--blank-impossible"):
            manifest("t.csv", "m.csv", people=People(**settings))
    out = manifest("t.csv", "m.csv", people=People(blank_impossible=is_used, **settings))
    assert "45" not in out.read_text()
    assert (tmp_path / "m.blanked.csv").exists() == is_used


def test_oasis_releases_are_pooled_only_on_request(tmp_path):
    (tmp_path / "t.csv").write_text("subject,cdr\nOAS1_9001,0\nOAS2_9001,1\n")
    with pytest.raises(InputError, match="OASIS-1 and OASIS-2 share people"):
        manifest("t.csv", "m.csv")
    assert len(read_manifest(manifest("t.csv", "m.csv", people=People(pool_oasis=True)))) == 2


def test_only_wanted_images_that_are_absent_are_listed_for_download(tmp_path):
    (tmp_path / "a.nii").touch()
    lines = [
        "subject,day,cdr,image_id,image",
        "a,0,0,I1,a.nii",
        "b,0,0,I2,",
        "b,9,0,I3,",
        "c,0,1,I4,",
    ]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    assert scans(manifest("t.csv", "m.csv"))[0] == ["a"]
    assert (tmp_path / "m.download.txt").read_text() == "I3,I4\n"

    with pytest.raises(InputError, match="0 usable people in class AD"):
        manifest("t.csv", "drawn.csv", people=People(per_class=1))
    assert "I4" in (tmp_path / "drawn.download.txt").read_text()
