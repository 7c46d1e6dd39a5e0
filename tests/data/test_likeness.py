import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from invented.folded_heads import PICTURE, VOLUME, disguised, head, people, rows_of

from keras_ad.cohorts.manifest import read_manifest
from keras_ad.data import likeness
from keras_ad.data.likeness import alike_scans
from keras_ad.errors import InputError
from keras_ad.imaging.synthetic import write_cohort


def pairs(rows, folder):
    found = alike_scans(rows, folder / "cache", jobs=1)
    return set(zip(found["scan_a"], found["scan_b"], strict=True))


@pytest.mark.parametrize("shape", [VOLUME, PICTURE])
def test_a_disguised_copy_is_found_among_ten_but_not_under_its_own_id(tmp_path, shape):
    copies = {"q3": disguised(head(3, shape)), "p5_later": disguised(head(5, shape), 1)}
    found = alike_scans(rows_of(tmp_path, people(9, shape) | copies), tmp_path, jobs=2)
    assert found.iloc[:, :4].to_dict("records") == [
        {"scan_a": "p3", "scan_b": "q3", "subject_a": "p3", "subject_b": "q3"}
    ]
    assert 0.6 < found["likeness"].item() < 1


def test_further_copies_and_visits_do_not_hide_a_pair(tmp_path):
    copies = {f"{name}0": disguised(head(0, PICTURE), seed) for seed, name in enumerate("qr")}
    visits = {f"s1_{seed}": disguised(head(1, PICTURE), seed) for seed in range(14)}
    found = pairs(rows_of(tmp_path, people(10, PICTURE) | copies | visits), tmp_path)
    assert found == {("p0", "q0"), ("p0", "r0"), ("q0", "r0"), *(("p1", scan) for scan in visits)}


def test_identical_voxels_are_found_however_few_and_unreadable_images_are_ignored(tmp_path):
    tiny = np.random.default_rng(0).random((2, 3, 4, 2))
    rows = rows_of(tmp_path, {"a1": tiny[0], "b1": tiny[1], "c1": tiny[0], "d1": tiny[1] * 0})
    nib.save(nib.load(tmp_path / "c1.nii"), tmp_path / "c1.mgz")
    rows.loc[2, "image"] = str(tmp_path / "c1.mgz")
    others = pd.DataFrame({"subject": ["e", "f"], "scan": ["e", "f"], "image": ["gone.nii", None]})
    found = alike_scans(pd.concat([rows, others.assign(space="aligned")]), tmp_path)
    assert found.to_numpy().tolist() == [["a1", "c1", "a1", "c1", 1.0]]
    for unusable in (others.assign(space="mni"), others[["subject", "scan"]], rows[3:]):
        none = alike_scans(unusable, tmp_path)
        assert (len(none), list(none)) == (0, list(found))


def test_heads_from_one_template_noise_and_one_pattern_for_all_are_nobodys_copies(tmp_path):
    assert not pairs(read_manifest(write_cohort(tmp_path, 10, space="mni", voxel_mm=6)), tmp_path)
    noise = np.random.default_rng(0).normal(0, 1, (12, *PICTURE))
    for base in (100, head(0, PICTURE)):
        images = {f"p{n}": base + 3 * noise[n] + 20 for n in range(12)}
        for n in range(0, 12, 2):
            images[f"p{n}"][30:42, 26:38] += 60
        assert not pairs(rows_of(tmp_path, images), tmp_path)


def test_the_answer_is_kept_in_any_order_until_an_image_changes(tmp_path, monkeypatch):
    rows = rows_of(tmp_path, people(8, PICTURE) | {"q2": disguised(head(2, PICTURE))})
    load = likeness.load_slice

    def failing(image):
        if image.name == "q2.png":
            raise InputError("The disk does not answer.")
        return load(image)

    for loader, wanted in ((failing, set()), (load, {("p2", "q2")}), (None, {("p2", "q2")})):
        monkeypatch.setattr(likeness, "load_slice", loader)
        rows = rows[::-1]
        assert pairs(rows, tmp_path) == wanted
    monkeypatch.undo()
    rows_of(tmp_path, {"q2": head(99, PICTURE)})
    assert not pairs(rows, tmp_path)


def test_among_real_slabs_only_a_planted_copy_is_found(real_data, tmp_path):
    slabs = sorted((real_data / "oasis1-slabs").glob("*.nii.gz"))[:20]
    original = nib.load(slabs[7])
    copy = nib.Nifti1Image(disguised(original.get_fdata()), original.affine)
    copy.to_filename(tmp_path / "copy.nii")
    names = [f"{number:02}" for number in range(21)]
    rows = pd.DataFrame({"subject": names, "scan": names, "image": [*slabs, tmp_path / "copy.nii"]})
    assert pairs(rows.assign(space="aligned"), tmp_path) == {("07", "20")}
