import io
import shutil
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from invented.dicom_series import VOXELS, write_series

from keras_ad.cohorts.manifest import read_manifest
from keras_ad.errors import InputError
from keras_ad.workflows.manifest import manifest


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text("subject,cdr\np1,0\np2,1\n")


def pack(name, members):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
        return path
    with tarfile.open(path, "w" if path.suffix == ".tar" else f"w:{path.suffix[1:]}") as archive:
        for member, content in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


def images(*sources, out="m.csv", **options):
    rows = read_manifest(manifest(["people.csv", *sources], out, **options))
    return [str(Path(image).relative_to(Path.cwd())) for image in rows["image"]]


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in Path(folder).rglob("*.nii")}


@pytest.mark.parametrize(
    ("sources", "pattern"),
    [(["in/a.zip", "in/b.tar.xz"], None), (["in"], None), ([], "in"), ([], "in/*")],
)
def test_parts_are_merged_beside_the_manifest(sources, pattern):
    pack("in/a.zip", {"scans/p1.nii": b"1", "__MACOSX/scans/._p1.nii": b""})
    pack("in/b.tar.xz", {"./scans/p2.nii": b"2"})
    expected = ["m.unpacked/scans/p1.nii", "m.unpacked/scans/p2.nii"]
    assert images(*sources, images=pattern) == expected
    assert sorted(file.name for file in Path("in").iterdir()) == ["a.zip", "b.tar.xz"]


def test_a_series_may_go_on_in_the_next_archive():
    files = sorted(write_series(Path("elsewhere")).iterdir())
    parts = [
        pack(f"{half}.zip", {f"p1/{file.name}": file.read_bytes() for file in files[half::2]})
        for half in (0, 1)
    ]
    assert images(*parts) == ["m.unpacked/p1"]
    assert len(list(Path("m.unpacked/p1").iterdir())) == len(VOXELS)


@pytest.mark.parametrize(
    ("name", "member"),
    [("in/{}.zip", "t1.nii"), ("in/{}.tar.gz", "mri/t1.nii"), ("in/{}/mri.zip", "mri/t1.nii")],
)
def test_one_archive_for_each_person_keeps_them_apart(name, member):
    archives = [pack(name.format(person), {member: person.encode()}) for person in ("p1", "p2")]
    assert [Path(image).read_text() for image in images("in")] == ["p1", "p2"]
    assert [Path(image).read_text() for image in images(*archives, out="n.csv")] == ["p1", "p2"]


def test_an_archive_in_an_archive_is_unpacked_too():
    inner = pack("disc.tar.gz", {"disc/p1.nii": b"1"})
    assert images(pack("all.zip", {"all/disc.tar.gz": inner.read_bytes()})) == [
        "m.unpacked/all/disc/p1.nii"
    ]


def test_only_what_is_missing_or_changed_is_written_again():
    images(pack("a.tar.gz", {"s/p1.nii": b"1", "s/p2.nii": b"2"}))
    Path("m.unpacked/s/p2.nii").unlink()
    before = stamps("m.unpacked")
    assert len(images("a.tar.gz")) == 2
    assert before.items() < stamps("m.unpacked").items()

    (image,) = images(pack("a.tar.gz", {"s/p1.nii": b"3"}))
    assert Path(image).read_text() == "3"


@pytest.mark.parametrize("beside", ["in", "in/a"])
def test_the_users_own_copy_is_used_and_a_partial_one_is_not(beside):
    shutil.unpack_archive(pack("in/a.zip", {"s/p1.nii": b"1", "s/p2.nii": b"22"}), beside)
    assert images("in") == images("in/a.zip") == [f"{beside}/s/p1.nii", f"{beside}/s/p2.nii"]
    assert not Path("m.unpacked").exists()
    Path(beside, "s/p2.nii").write_text("2")
    assert images("in") == ["m.unpacked/s/p1.nii", "m.unpacked/s/p2.nii"]


def test_our_folder_inside_a_source_counts_only_as_a_source_itself():
    pack("in/a.tar.gz", {"s/p1.nii": b"1"})
    first = images("in", out="in/m.csv")
    assert images("in", out="in/m.csv") == images("in/m.unpacked") == first
    assert images("in", out="in/n.csv") == ["in/n.unpacked/s/p1.nii"]
    assert images(images="in/**", out="in/m.csv") == first


@pytest.mark.parametrize("kept", [0, 0.5])
def test_every_truncated_archive_is_named_and_nothing_is_unpacked(kept):
    names = ["a.zip", "b.tar.gz", "c.tar.xz", "d.tar"]
    for name in names:
        path = pack(f"in/{name}", {"s/p1.nii": bytes(4608), "s/p2.nii": b"2"})
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError) as raised:
        images("in")
    assert [name for name in names if f"{name} is truncated" not in str(raised.value)] == []
    assert not Path("m.unpacked").exists()


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_nothing_lands_outside_the_folder(tmp_path, name):
    with pytest.raises(InputError, match="may lead out of the archive"):
        images(pack(name, {"../p1.nii": b"1"}))
    (image,) = images(pack(name, {f"{tmp_path}/p1.nii": b"1"}))
    assert image.startswith("m.unpacked/")
    assert not Path("p1.nii").exists()


def test_space_is_checked_first(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(InputError, match="GiB are free"):
        images(pack("a.zip", {"s/p1.nii": b"1"}))
    assert not stamps(".")


def test_a_bids_folder_is_read_from_its_archive():
    members = {
        "study/participants.tsv": b"participant_id\tage\nsub-1\t70\n",
        "study/sub-1/anat/sub-1_T1w.nii": b"1",
        "study/sourcedata/dicom.zip": b"never opened",
    }
    rows = read_manifest(manifest(pack("download.zip", members), "m.csv"))
    assert rows.loc[0, ["cohort", "age"]].to_list() == ["study", 70]
