import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from keras_ad.errors import InputError
from keras_ad.imaging.atlases import atlas_mask
from keras_ad.imaging.pipeline import prepare_scan
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.template import template
from keras_ad.settings.preprocessing import Preprocessing

REDUCED = Preprocessing(size="reduced")
BRAIN = np.asarray(template().dataobj, np.float32)[::2, ::2, ::2]
AFFINE = template().affine @ np.diag([2, 2, 2, 1])


def prepare(voxels, affine=AFFINE):
    return prepare_scan(nib.Nifti1Image(np.array(voxels, np.float32), affine), REDUCED)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def upright():
    return prepare(BRAIN)


def test_the_template_maps_onto_itself(upright):
    expected = template().get_fdata()
    assert upright.problem is None
    for image in (upright.image, upright.image_affine):
        voxels = image.get_fdata()
        assert (voxels.shape, voxels.min(), voxels.max()) == ((182, 218, 182), 0, pytest.approx(1))
        np.testing.assert_array_equal(image.affine, template().affine)
        assert np.corrcoef(voxels[expected > 0], expected[expected > 0])[0, 1] > 0.85


def test_labels_agree_with_another_atlas_on_each_side(upright):
    for side, number in {"left": 17, "right": 53}.items():
        other = atlas_mask("neuromorphometrics", "hippocampus", side)[::2, ::2, ::2]
        assert dice(upright.labels.get_fdata() == number, other) > 0.65


def test_the_same_scan_gives_the_same_result(upright):
    again = prepare(BRAIN)
    assert again.volumes == upright.volumes
    np.testing.assert_array_equal(again.image.dataobj, upright.image.dataobj)


def test_volumes_are_native_whatever_the_pose_and_order_of_axes(upright):
    turn = Rotation.from_euler("xyz", [28, -8, 10], degrees=True).as_matrix()
    moved = nib.Nifti1Image(BRAIN, nib.affines.from_matvec(0.9 * turn, [40, -90, 15]) @ AFFINE)
    stored = moved.as_reoriented([[2, -1], [0, 1], [1, -1]])
    prepared = prepare_scan(stored, REDUCED)
    assert prepared.problem is None
    assert prepared.labels.shape == stored.shape
    for name in ("icv", "whole_brain", "hippocampus_left", "hippocampus_right"):
        assert prepared.volumes[name] == pytest.approx(0.9**3 * upright.volumes[name], rel=0.07)


def test_fluid_in_one_hippocampus_shrinks_only_that_one(upright):
    hippocampus = upright.labels.get_fdata() == 17
    lost = hippocampus & ~ndimage.binary_erosion(hippocampus, np.ones((2, 1, 2)))
    volumes = prepare(np.where(lost, 0.2 * BRAIN.max(), BRAIN)).volumes
    left, right = (
        volumes[name] / upright.volumes[name] for name in ("hippocampus_left", "hippocampus_right")
    )
    assert left == pytest.approx(1 - lost.sum() / hippocampus.sum(), abs=0.15)
    assert right == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("voxels", "words"),
    [
        (BRAIN[:, ::-1], "degrees from upright"),
        (BRAIN[:, :, ::-1], "degrees from upright"),
        (BRAIN.transpose(0, 2, 1), "degrees from upright"),
        ((1.1 * BRAIN.max() - BRAIN) * (BRAIN > 0), "does not match"),
        (np.random.default_rng(0).uniform(1, 2, BRAIN.shape) * (BRAIN > 0), "does not match"),
        (BRAIN[:45], "does not match"),
        (BRAIN[:, :, :58], "of the brain is missing"),
        (BRAIN[:, :, np.arange(0, 91, 1.7).astype(int)], "voxel size"),
    ],
    ids=["back-to-front", "upside-down", "swapped", "T2", "noise", "half", "no top", "squashed"],
)
def test_a_wrong_scan_fails_qc(voxels, words):
    assert words in prepare(voxels).problem


def test_a_scan_without_a_brain_is_refused():
    with pytest.raises(InputError, match="No whole brain"):
        prepare(BRAIN[40:50, 40:50, 40:50])


def test_the_head_with_dementia_agrees_with_fastsurfer_and_etiv(real_data):
    folder = real_data / "heads" / "OAS1_0308_MR1"
    prepared = prepare_scan(load_scan(folder / "T1.mgz"), Preprocessing())
    ours, theirs = prepared.labels.get_fdata(), nib.load(folder / "labels.mgz").get_fdata()
    assert prepared.problem is None
    for sides, least in [
        ([17, 53], 0.78),
        ([18, 54], 0.75),
        ([[4, 5], [43, 44]], 0.80),
        ([1006, 2006], 0.55),
    ]:
        assert np.mean([dice(np.isin(ours, side), np.isin(theirs, side)) for side in sides]) > least
    assert prepared.volumes["icv"] == pytest.approx(1_401_000, rel=0.05)


def test_a_brain_that_shrinks_inside_its_skull_keeps_its_icv(real_data):
    scan = load_scan(real_data / "heads" / "IXI013" / "T1.nii.gz")
    whole, voxels = prepare_scan(scan, REDUCED), scan.get_fdata()
    inside = whole.labels.get_fdata() > 0
    rim = inside & ~ndimage.binary_erosion(inside, iterations=3)
    eroded = prepare(np.where(rim, np.percentile(voxels[inside], 4), voxels), scan.affine)
    assert eroded.volumes["whole_brain"] < 0.9 * whole.volumes["whole_brain"]
    assert eroded.volumes["icv"] == pytest.approx(whole.volumes["icv"], rel=0.03)


def test_a_whole_head_upside_down_fails_qc(real_data):
    scan = load_scan(real_data / "heads" / "IXI013" / "T1.nii.gz")
    assert "header" in prepare(scan.dataobj, np.diag([1, 1, -1, 1]) @ scan.affine).problem
