import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from invented.dicom_series import VOXELS, write_series

from keras_ad.cohorts.manifest import read_manifest
from keras_ad.errors import InputError
from keras_ad.imaging.scans import load_scan, scan_hash
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.workflows.manifest import manifest
from keras_ad.workflows.preprocess import preprocess

STUDYFORREST = "heads/studyforrest/dicom-T1w.tar.xz"


def packed(folder, kind):
    return Path(shutil.make_archive(folder, kind, folder.parent, folder.name))


@pytest.mark.parametrize("names", ["{}.dcm", "IM{:04}", "MR.1.3.12.{}", "{}.IMA"])
def test_folder_file_and_archive_give_the_volume_with_left_on_the_left(tmp_path, names):
    folder = write_series(tmp_path / "person" / "t1", names)
    (folder / "README").write_text("Not DICOM.")
    for path in (folder, folder.parent, folder / names.format(3), packed(folder, "zip")):
        scan = nib.as_closest_canonical(load_scan(path, needs_orientation=True))
        np.testing.assert_array_equal(scan.dataobj, VOXELS.T[::-1, ::-1])
        assert scan.header.get_zooms() == (1, 1, 2)


def test_several_series_are_named_and_one_file_picks_its_own(tmp_path):
    write_series(tmp_path, "a{}.dcm")
    write_series(tmp_path, "b{}.dcm", SeriesDescription="FLAIR", SeriesNumber=3)
    with pytest.raises(InputError, match=r"2 DICOM series \(2 MPRAGE, 3 FLAIR\)"):
        load_scan(tmp_path)
    assert load_scan(tmp_path / "b1.dcm").shape == VOXELS.T.shape
    assert scan_hash(tmp_path / "a1.dcm") == scan_hash(tmp_path / "a2.dcm")
    assert scan_hash(tmp_path / "a1.dcm") != scan_hash(tmp_path / "b1.dcm")


@pytest.mark.parametrize("kept_bytes", [None, 0, 300, -20])
def test_a_missing_or_cut_slice_is_an_error_and_changes_the_hash(tmp_path, kept_bytes):
    before, file = scan_hash(write_series(tmp_path)), tmp_path / "003.dcm"
    if kept_bytes is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"missing slices|cannot be converted"):
        load_scan(tmp_path)
    assert scan_hash(tmp_path) != before


def test_what_is_not_dicom_is_named(tmp_path):
    (tmp_path / "t1").mkdir()
    (tmp_path / "t1" / "1.dcm").write_text("<html>Please log in.</html>")
    for path in (tmp_path / "t1", tmp_path / "t1" / "1.dcm", packed(tmp_path / "t1", "gztar")):
        with pytest.raises(InputError, match=f"{path.name} holds no DICOM image"):
            load_scan(path)


def test_a_real_series_loads_from_its_archive(real_data):
    scan = load_scan(real_data / STUDYFORREST, needs_orientation=True)
    assert scan.shape == (274, 384, 384)
    assert scan.header.get_zooms() == pytest.approx((0.7, 2 / 3, 2 / 3), abs=1e-3)


def test_a_real_series_goes_from_its_archive_through_qc(real_data, tmp_path):
    listed = manifest(real_data / STUDYFORREST, tmp_path / "m.csv")
    done = preprocess(listed, tmp_path / "out", settings=Preprocessing(size="reduced"), jobs=1)
    row = read_manifest(done.manifest).iloc[0]
    assert row[["subject", "age", "sex", "qc"]].to_list() == ["02", 42, "F", "pass"]
    assert 2500 < row["hippocampus_left"] < 5000
