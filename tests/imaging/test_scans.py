import shutil

import nibabel as nib
import numpy as np
import pytest

from keras_ad.errors import InputError
from keras_ad.imaging.scans import load_scan, scan_hash, unit_intensities

VOXELS = np.random.default_rng(0).integers(0, 1000, (20, 22, 24)).astype(np.int16)
AFFINE = np.diag([-1.0, 2.0, 3.0, 1.0])


def save(path, voxels=VOXELS, kind=nib.Nifti1Image):
    kind(voxels, AFFINE).to_filename(path)
    return path


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.nii", nib.Nifti1Image),
        ("a.nii.gz", nib.Nifti2Image),
        ("a.mgz", nib.MGHImage),
        ("a.hdr", nib.AnalyzeImage),
        ("a.img", nib.Nifti1Pair),
    ],
)
def test_every_format_gives_the_same_volume(tmp_path, name, kind):
    scan = load_scan(save(tmp_path / name, kind=kind))
    assert scan.get_data_dtype() == np.float32
    np.testing.assert_array_equal(scan.dataobj, VOXELS)
    np.testing.assert_allclose(scan.affine[:3, :3], AFFINE[:3, :3])


def test_one_frame_is_squeezed_and_what_is_not_finite_is_zero(tmp_path):
    voxels = VOXELS.astype(np.float32)[..., None]
    voxels[0, 0, :3, 0] = np.nan, np.inf, -np.inf
    scan = load_scan(save(tmp_path / "a.nii", voxels))
    assert scan.shape == VOXELS.shape
    assert scan.dataobj[0, 0, :4].tolist() == [0, 0, 0, VOXELS[0, 0, 3]]


@pytest.mark.parametrize(
    ("voxels", "words"),
    [
        (np.stack([VOXELS] * 2, axis=-1), "4D series"),
        (VOXELS[0], "not a grey-scale 3D"),
        (VOXELS.astype(np.complex64), "not a grey-scale 3D"),
        (0 * VOXELS + 7, "is empty"),
        (np.full((4, 4, 4), np.nan), "is empty"),
    ],
)
def test_what_is_no_volume_is_refused(tmp_path, voxels, words):
    with pytest.raises(InputError, match=rf"bad\.nii.* {words}"):
        load_scan(save(tmp_path / "bad.nii", voxels))


@pytest.mark.parametrize("share", [0, 0.002, 0.5])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mgz"])
def test_a_truncated_file_is_named(tmp_path, name, share):
    path = tmp_path / name
    nib.save(nib.Nifti1Image(VOXELS, AFFINE), path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        load_scan(path)


def test_the_missing_half_of_a_pair_is_named(tmp_path):
    path = save(tmp_path / "a.hdr", kind=nib.AnalyzeImage)
    path.with_suffix(".img").unlink()
    with pytest.raises(InputError, match=r"a\.img is missing"):
        load_scan(path)


def test_a_huge_claim_is_refused_from_the_header(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((30_000, 30_000, 30_000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(100))
    with pytest.raises(InputError, match="claims 30000x30000x30000"):
        load_scan(tmp_path / "a.nii")


@pytest.mark.parametrize(
    ("pattern", "axes"),
    [("*sbj_111.hdr", "ASL"), ("*mpr-1_anon.hdr", "ASL"), ("*88_gfc.hdr", "LAS")],
)
def test_oasis1_headers_get_their_orientation(real_data, tmp_path, pattern, axes):
    header = shutil.copy(next((real_data / "oasis1-headers").rglob(pattern)), tmp_path)
    path = tmp_path / header
    voxels = np.zeros(nib.load(path).shape, ">i2")
    voxels[0] = 1
    voxels.tofile(path.with_suffix(".img"))
    scan = load_scan(path)
    assert "".join(nib.aff2axcodes(scan.affine)) == axes
    if "sbj" in pattern:
        assert scan.affine[:3].tolist() == [[0, 0, -1, 80], [1, 0, 0, -128], [0, 1, 0, -128]]


def test_the_hash_follows_the_content_of_both_files(tmp_path):
    first, same, other = (
        scan_hash(save(tmp_path / name, voxels, nib.AnalyzeImage))
        for name, voxels in [("a.hdr", VOXELS), ("b.img", VOXELS), ("c.hdr", VOXELS[::-1])]
    )
    assert first == same != other


def test_intensities_ignore_outliers_background_and_units():
    ramp = np.linspace(1, 100, 1000)
    scaled = unit_intensities(np.r_[np.zeros(100_000), ramp, 1e9] * 3 + 50)
    assert (scaled.min(), scaled.max()) == (0, 1)
    np.testing.assert_allclose(scaled[100_000:-1], ramp / 100, atol=0.01)
    assert not unit_intensities(np.ones(5)).any()


def test_a_nifti_without_orientation_is_not_to_be_registered(tmp_path):
    nib.Nifti1Image(VOXELS, None).to_filename(tmp_path / "a.nii")
    assert load_scan(tmp_path / "a.nii").shape == VOXELS.shape
    with pytest.raises(InputError, match=r"a\.nii stores no orientation"):
        load_scan(tmp_path / "a.nii", needs_orientation=True)


@pytest.mark.parametrize(
    ("kind", "shape", "affine", "axes"),
    [
        (nib.Nifti1Pair, (256, 256, 128, 1), np.diag([1, 1, 1.25, 1]), "ASL"),
        (nib.Nifti1Pair, (8, 8, 4), None, "ASL"),
        (nib.AnalyzeImage, (8, 8, 4), None, "ASL"),
        (nib.Nifti1Pair, (4, 8, 8), np.eye(4), "RAS"),
    ],
)
def test_oasis2_pairs_are_sagittal_unless_they_were_reoriented(tmp_path, kind, shape, affine, axes):
    voxels = np.zeros(shape, np.uint8)
    voxels[0] = 1
    kind(voxels, affine).to_filename(tmp_path / "mpr-1.nifti.img")
    scan = load_scan(tmp_path / "mpr-1.nifti.hdr", needs_orientation=True)
    assert "".join(nib.aff2axcodes(scan.affine)) == axes
