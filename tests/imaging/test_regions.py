import nibabel as nib
import numpy as np
import pytest

from keras_ad.errors import InputError
from keras_ad.imaging.boxes import Grid
from keras_ad.imaging.regions import (
    Instance,
    coverage,
    majority,
    region_box,
    region_mask,
    select_instance,
)
from keras_ad.imaging.template import template
from keras_ad.settings.regions import Regions


def grid_of(mask, affine):
    return Grid.of(nib.Nifti1Image(mask.astype(np.uint8), affine))


def test_a_tie_counts_as_inside():
    votes = np.array([[1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]], bool)
    assert majority(votes).tolist() == [True, True, False, False]
    assert majority(votes[:3]).tolist() == [True, True, False, False]
    assert majority(votes[1:]).tolist() == [True, False, False, False]


def test_algorithm_1_on_a_mask_worked_by_hand():
    mask = np.zeros((6, 12, 12), bool)
    mask[0, 0:2, 0:2] = True  # exactly tau voxels: not selected
    mask[1, 1:4, 3:6] = True  # centroid (2, 4)
    mask[2, 1:4, 6:9] = True  # (2, 7)
    mask[3, 8:11, 6:9] = True  # (9, 7)
    mask[3, 9, 9] = True  # moves it to (9, 7.2), which rounds back
    assert select_instance(mask, tau=4) == Instance([1, 2, 3], (2, 7))
    assert select_instance(mask, tau=10) is None


@pytest.mark.parametrize("seed", range(20))
def test_the_box_holds_every_selected_slice_however_the_axes_are_stored(seed):
    rng = np.random.default_rng(seed)
    mask = np.zeros((20, 22, 24), bool)
    mask[3:12, 8:20, 5:15] = rng.random((9, 12, 10)) < rng.uniform(0.05, 0.2, 10)
    order = rng.permutation(3)
    stored = mask.transpose(order)
    settings = Regions(tau=8)

    box = region_box("blob", mask, grid_of(mask, np.eye(4)), settings)
    stored_box = region_box("blob", stored, grid_of(stored, np.eye(4)[:, [*order, 3]]), settings)

    assert coverage(mask * (mask.sum(axis=(0, 1)) > 8), box) == 1
    assert stored_box == tuple(box[axis] for axis in order)


def test_the_fixed_crop_has_the_crops_shape_about_the_centre():
    mask = np.zeros((30, 30, 30), bool)
    mask[0:5, 10:21, 20:25] = True
    box = region_box("blob", mask, grid_of(mask, np.eye(4)), Regions(crop="fixed", shape=(3, 5, 7)))
    assert box == ((-1, 6), (13, 18), (21, 24))
    assert coverage(mask, box) == pytest.approx(5 / 11 * 3 / 5)


def test_a_tau_that_leaves_no_slice_is_refused():
    mask = np.ones((3, 3, 3), bool)
    with pytest.raises(InputError, match=r"blob.*regions\.tau"):
        region_box("blob", mask, grid_of(mask, np.eye(4)), Regions())


@pytest.mark.parametrize(
    ("name", "landmark_mm"),
    [
        ("hippocampus_left", (-27, -20, -15)),
        ("hippocampus_right", (27, -20, -15)),
        ("entorhinal_left", (-23, -5, -33)),
        ("frontal_left", (-40, 35, 30)),
        ("parietal_right", (50, -50, 45)),
        ("temporal_right", (60, -20, -12)),
    ],
)
def test_a_region_holds_its_landmark_and_not_the_mirror_of_it(name, landmark_mm):
    places = nib.affines.apply_affine(
        np.linalg.inv(template().affine), [landmark_mm, np.multiply(landmark_mm, [-1, 1, 1])]
    )
    assert region_mask(name)[tuple(places.astype(int).T)].tolist() == [True, False]
