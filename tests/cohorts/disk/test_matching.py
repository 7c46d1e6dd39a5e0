import pandas as pd
import pytest

from keras_ad.cohorts.disk.images import only_scans
from keras_ad.cohorts.disk.matching import match_images
from keras_ad.cohorts.sources.loose import find_files
from keras_ad.errors import InputError


def match(owners, *names):
    rows = pd.DataFrame({"scan": list(owners), "subject": list(owners.values())})
    matched = match_images(rows, [f"/data/2/{name}" for name in names])
    return matched.str.removeprefix("/data/2/").fillna("").to_list()


def people(*ids):
    return dict(zip(ids, ids, strict=True))


def test_only_whole_ids_match():
    ids = people("sub-1", "sub-10", "sub-1-2", "sub-100")
    files = ["SUB_1/t1.nii", "sub-10_T1w.nii", "sub-1-2.nii"]
    assert match(ids, *files) == [*files, ""]


def test_the_shared_folder_names_a_person_only_if_nothing_else_does():
    assert match(people("1", "2"), "1.nii", "3.nii") == ["1.nii", ""]
    assert match(people("a", "b"), "a/t1.nii") == ["a/t1.nii", ""]


def test_a_file_names_the_scan_or_else_a_person_with_one_scan():
    owners = {"a_MR1": "a", "a_MR2": "a", "b_MR1": "b", "c_MR1": "c"}
    assert match(owners, "a/a_MR2.nii", "b.nii", "c_MR2.nii") == ["", "a/a_MR2.nii", "b.nii", ""]


@pytest.mark.parametrize(
    ("owners", "files"),
    [
        (people("a", "b"), ["a/t1.nii", "a/mask.nii", "b.nii"]),
        (people("a", "b"), ["a_to_b.nii"]),
        ({"a_MR1": "a", "a_MR2": "a"}, ["a.nii"]),
    ],
)
def test_ambiguity_is_an_error_that_names_the_files(owners, files):
    with pytest.raises(InputError, match=files[0]):
        match(owners, *files)


def test_scans_are_found_once_each_by_folder_or_glob(tmp_path):
    folder = tmp_path / "scans [new]"
    (folder / "b").mkdir(parents=True)
    for name in ("a.nii.gz", "._a.nii.gz", "a.json", "b/t.hdr", "b/t.img"):
        (folder / name).touch()

    def find_scans(pattern):
        return only_scans(find_files(pattern, tmp_path / "m.unpacked"))

    (folder / "b" / "loop").symlink_to(folder)
    assert find_scans(folder) == [f"{folder}/a.nii.gz", f"{folder}/b/t.hdr"]
    assert find_scans(f"{tmp_path}/*/a.*") == [f"{folder}/a.nii.gz"]
    assert find_scans(tmp_path / "absent") == []
