import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.processing import resample_to_output

from keras_ad.data.crops import cut_crops, cut_scan
from keras_ad.data.layout import atlas_layout
from keras_ad.errors import InputError
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.template import template
from keras_ad.settings.regions import Regions

# The equal boxes of a volume of this shape need no resizing.
SHAPE = (8, 15, 6)
SMALL = Regions(shape=(6, 5, 4))


def noise(seed, shape=SHAPE):
    return np.random.default_rng(seed).random(shape, np.float32)


def save(path, voxels, affine=None):
    nib.Nifti1Image(voxels, np.eye(4) if affine is None else affine).to_filename(path)
    return path


def manifest(images, space="aligned"):
    subjects = [f"S{number}" for number in range(len(images))]
    return pd.DataFrame({"subject": subjects, "image": list(map(str, images)), "space": space})


@pytest.fixture
def images(tmp_path):
    return [save(tmp_path / f"{seed}.nii.gz", noise(seed)) for seed in range(5)]


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def unit_template():
    return nib.Nifti1Image(template().get_fdata("unchanged", np.float32) / 9000, template().affine)


def test_crops_are_each_rows_voxels_in_row_order(images, cache):
    rows = manifest(images).iloc[::-1]
    crops = cut_crops(rows, SMALL, cache, jobs=3)
    array = np.load(crops.path, mmap_mode="r")
    assert (array.shape, array.dtype, crops.failures) == ((5, 6, 6, 5, 4), np.float16, {})
    for row, seed in enumerate([4, 3, 2, 1, 0]):
        np.testing.assert_array_equal(array[row, 0], noise(seed)[:4, :5].T.astype(np.float16))
        np.testing.assert_array_equal(array[row, 5], noise(seed)[4:, 10:].T.astype(np.float16))
    np.testing.assert_array_equal(cut_scan(load_scan(images[4]), crops.layout), array[0])


def test_a_scanners_gain_makes_no_difference(tmp_path, cache):
    images = [save(tmp_path / f"{gain}.nii", noise(0) * gain) for gain in (50, 4000)]
    dim, bright = np.load(cut_crops(manifest(images), SMALL, cache).path)
    np.testing.assert_allclose(dim, bright, atol=1e-3)
    assert (dim.min(), dim.max()) == (0, 1)


def test_the_same_call_cuts_nothing_again(images, cache):
    first = cut_crops(manifest(images), SMALL, cache)
    written = first.path.stat().st_mtime_ns
    assert cut_crops(manifest(images), SMALL, cache) == first
    assert first.path.stat().st_mtime_ns == written


def test_a_changed_image_order_setting_or_label_image_is_cut_again(images, cache, tmp_path):
    labels = Regions(label_image=tmp_path / "labels.nii")
    paths = [cut_crops(manifest(images), SMALL, cache).path]
    save(images[2], noise(99))
    paths.append(cut_crops(manifest(images), SMALL, cache).path)
    paths.append(cut_crops(manifest(images[::-1]), SMALL, cache).path)
    paths.append(cut_crops(manifest(images), Regions(shape=(4, 4, 4)), cache).path)
    for edge in (3, 5):
        save(labels.label_image, (np.indices(SHAPE)[0] < edge).astype(np.uint8))
        paths.append(cut_crops(manifest(images), labels, cache).path)
    assert len({path.read_bytes() for path in paths}) == 6


def test_a_bad_image_costs_only_its_row(images, cache, tmp_path):
    bad = [
        save(tmp_path / "other-shape.nii", noise(0, (8, 15, 7))),
        save(tmp_path / "mirrored.nii", noise(0), np.diag([-1, 1, 1, 1])),
        save(tmp_path / "truncated.nii.gz", noise(0)),
        save(tmp_path / "series.nii", noise(0, (*SHAPE, 2))),
        tmp_path / "missing.nii",
    ]
    bad[2].write_bytes(bad[2].read_bytes()[:900])
    crops = cut_crops(manifest(bad + images), SMALL, cache)
    assert list(crops.failures) == [0, 1, 2, 3, 4]
    assert all(str(path) in crops.failures[row] for row, path in enumerate(bad))
    assert [digest is None for digest in crops.hashes] == [True] * 5 + [False] * 5
    assert np.load(crops.path).any(axis=(1, 2, 3, 4)).tolist() == [False] * 5 + [True] * 5

    save(bad[4], noise(7))
    assert list(cut_crops(manifest(bad + images), SMALL, cache).failures) == [0, 1, 2, 3]


def test_one_image_in_two_formats_has_one_hash(images, cache, tmp_path):
    nib.MGHImage(noise(0), np.eye(4)).to_filename(tmp_path / "copy.mgz")
    hashes = cut_crops(manifest([*images, tmp_path / "copy.mgz"]), SMALL, cache).hashes
    assert hashes[5] == hashes[0]
    assert len(set(hashes)) == 5


@pytest.mark.parametrize("space", ["aligned", "mni"])
def test_no_readable_image_is_an_error_that_leaves_no_file(tmp_path, cache, space):
    with pytest.raises(InputError, match=r"a\.nii is missing.*\n.*b\.nii is missing"):
        cut_crops(manifest([tmp_path / "a.nii", tmp_path / "b.nii"], space), SMALL, cache)
    assert not list(cache.glob("*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": "native"}, "S0.*keras-ad preprocess.*aligned"),
        ({"space": ["mni"] * 4 + ["aligned"]}, r"mixes aligned \(S4\) and mni \(S0\)"),
        ({"image": None}, "S0 has no image"),
    ],
)
def test_rows_that_cannot_be_cut_are_refused(images, cache, change, message):
    with pytest.raises(InputError, match=message):
        cut_crops(manifest(images).assign(**change), SMALL, cache)


def test_the_fixed_crop_is_the_templates_own_voxels(unit_template):
    layout = atlas_layout(Regions(names=["hippocampus_left"], crop="fixed"))
    x, y, z = (slice(*ends) for ends in layout.boxes["hippocampus_left"])
    expected = unit_template.dataobj[x, y, z][::-1].T
    np.testing.assert_allclose(cut_scan(unit_template, layout)[0], expected, atol=1e-3)


def test_mni_images_give_the_same_crops_on_any_grid(unit_template, tmp_path, cache):
    coarse = resample_to_output(unit_template, 2, order=1)
    assert nib.aff2axcodes(coarse.affine) == ("R", "A", "S")
    images = [
        save(tmp_path / "coarse.nii", coarse.get_fdata(), coarse.affine),
        save(tmp_path / "no-origin.nii", coarse.get_fdata(), np.diag([2, 2, 2, 1])),
    ]
    crops = cut_crops(manifest(images, "mni"), Regions(), cache)
    fine = cut_scan(unit_template, crops.layout)
    for found, expected in zip(np.load(crops.path)[0], fine, strict=True):
        assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.97
    assert list(crops.failures) == [1]
    assert "does not reach entorhinal_left" in crops.failures[1]


def test_real_slabs_keep_their_mean_brightness_in_each_box(real_data, cache):
    slabs = sorted((real_data / "oasis1-slabs").glob("*.nii*"))[:4]
    crops = cut_crops(manifest(slabs), Regions(), cache)
    assert (crops.layout.source, crops.failures) == ("equal", {})
    for slab, found in zip(slabs, np.load(crops.path).astype(float), strict=True):
        voxels = nib.load(slab).get_fdata()
        thirds = [np.array_split(half, 3, axis=1) for half in np.split(voxels, 2)]
        expected = np.array([box.mean() for half in thirds for box in half])
        means = found.mean(axis=(1, 2, 3))
        np.testing.assert_allclose(means / means.sum(), expected / expected.sum(), atol=0.01)


@pytest.mark.parametrize("suffix", [".npy", ".json"])
@pytest.mark.parametrize("share", [0, 0.9])
def test_a_file_that_was_cut_short_is_made_again(images, cache, suffix, share):
    file = cut_crops(manifest(images), SMALL, cache).path.with_suffix(suffix)
    whole = file.read_bytes()
    file.write_bytes(whole[: int(share * len(whole))])
    cut_crops(manifest(images), SMALL, cache)
    assert file.read_bytes() == whole


def test_a_passing_failure_is_not_kept_nor_what_was_computed_from_it(images, cache, monkeypatch):
    def without_room(image):
        if image == images[2]:
            raise InputError("No room to unpack it.")
        return load_scan(image)

    with monkeypatch.context() as patch:
        patch.setattr("keras_ad.data.crops.load_scan", without_room)
        first = cut_crops(manifest(images), SMALL, cache)
    features = first.path.with_stem(f"{first.path.stem}-frozen")
    features.touch()
    second = cut_crops(manifest(images), SMALL, cache)
    assert (list(first.failures), second.failures, features.exists()) == ([2], {}, False)
    assert np.load(second.path)[2].any()
