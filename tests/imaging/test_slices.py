import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from keras_ad.cohorts.manifest import read_manifest
from keras_ad.errors import InputError
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.slices import load_slice
from keras_ad.workflows.manifest import manifest
from keras_ad.workflows.preprocess import preprocess

PIXELS = np.arange(12, dtype=np.uint8).reshape(3, 4)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "I;16"])
def test_every_kind_of_picture_gives_its_gray_values(tmp_path, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / "a.png")
    np.testing.assert_allclose(load_slice(tmp_path / "a.png"), PIXELS, atol=1e-4)
    with pytest.raises(InputError, match="is a 2D picture"):
        load_scan(tmp_path / "a.png")


@pytest.mark.parametrize("shape", [(4, 3), (4, 3, 1), (4, 1, 3)])
def test_a_flat_nifti_is_upright(tmp_path, shape):
    nib.Nifti1Image(PIXELS[::-1].T.reshape(shape), None).to_filename(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(load_slice(tmp_path / "a.nii.gz"), PIXELS)


def test_preprocess_only_checks_slices_and_shows_them(tmp_path):
    folder = tmp_path / "slices"
    folder.mkdir()
    for view, pixels in {"axial": PIXELS, "blank": 0 * PIXELS, "coronal": PIXELS.T}.items():
        Image.fromarray(pixels).save(folder / f"sub-1_{view}.png")
    (folder / "sub-1_cut.png").write_bytes((folder / "sub-1_axial.png").read_bytes()[:45])
    done = preprocess(manifest(folder, tmp_path / "m.csv"), tmp_path / "out", jobs=1)
    rows = read_manifest(done.manifest)
    assert rows["qc"].to_list() == ["pass", "fail", "pass", "fail"]
    assert "is blank" in rows.at[1, "qc_reason"]
    assert "truncated" in rows.at[3, "qc_reason"]
    assert rows["image"].to_list() == sorted(map(str, folder.iterdir()))
    assert (tmp_path / "out" / "qc.html").read_text().count("<img") == 2
