from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from keras_ad.data.layout import Layout, aligned_layout, atlas_layout
from keras_ad.errors import InputError
from keras_ad.imaging.boxes import Grid, box_slices
from keras_ad.settings.regions import REGION_PAIRS, Regions

GRID = Grid.of(nib.Nifti1Image(np.zeros((20, 30, 10)), np.eye(4)))
BOXES = {"front": ((0, 20), (15, 30), (0, 10)), "back": ((0, 20), (0, 15), (0, 10))}


def with_labels(folder, labels, **settings):
    nib.Nifti1Image(labels.astype(np.float32), np.eye(4)).to_filename(folder / "labels.nii")
    return Regions(label_image=folder / "labels.nii", **settings)


def test_each_of_the_twelve_boxes_holds_its_region():
    layout = atlas_layout(Regions(names=REGION_PAIRS))
    assert len(layout.names) == 12
    assert min(layout.coverage.values()) > 0.99
    assert Layout.model_validate_json(layout.model_dump_json()) == layout


def test_the_manual_gives_each_regions_box_and_coverage():
    manual = (Path(__file__).parents[2] / "docs" / "regions.md").read_text(encoding="utf-8")
    resized, fixed = (
        atlas_layout(Regions(names=REGION_PAIRS, crop=crop)) for crop in ("resized", "fixed")
    )
    for name, box in resized.boxes.items():
        size = " x ".join(str(stop - start) for start, stop in box)
        (line,) = (line for line in manual.splitlines() if line.startswith(f"| `{name}`"))
        assert line.endswith(
            f"| {size} | {resized.coverage[name]:.1%} | {fixed.coverage[name]:.1%} |"
        )


def test_the_fixed_crop_misses_most_of_the_hippocampus():
    layout = atlas_layout(Regions(names=["hippocampus_left"], crop="fixed"))
    assert np.diff(layout.boxes["hippocampus_left"]).ravel().tolist() == [32, 32, 25]
    assert 0.25 < layout.coverage["hippocampus_left"] < 0.5


@pytest.mark.parametrize("seed", range(10))
def test_six_equal_boxes_tile_the_volume_and_keep_all_axial_slices(seed):
    rng = np.random.default_rng(seed)
    shape, order = rng.integers(3, 40, 3), rng.permutation(3)
    grid = Grid.of(nib.Nifti1Image(np.zeros(shape), np.eye(4)[:, [*order, 3]]))
    layout = aligned_layout(Regions(), grid)

    times_covered = np.zeros(shape)
    for box in layout.boxes.values():
        times_covered[box_slices(box)] += 1
    sizes = np.diff(list(layout.boxes.values()))[..., 0]
    assert (times_covered == 1).all()
    assert np.abs(sizes - shape / np.array([2, 3, 1])[order]).max() < 1
    assert "six equal boxes" in layout.note
    assert "not the paper's regions" in layout.note


def test_all_given_boxes_are_used_unless_some_are_named():
    assert aligned_layout(Regions(boxes=BOXES), GRID).names == ("back", "front")
    chosen = aligned_layout(Regions(boxes=BOXES, names=["front"]), GRID)
    assert (chosen.source, chosen.boxes) == ("boxes", {"front": BOXES["front"]})


def test_a_label_image_goes_through_algorithm_1(tmp_path):
    labels = np.zeros(GRID.shape)
    labels[2:7, 3:10, 1:4] = 17
    labels[4, 6, 4] = 17
    labels[10:19, 20:25, 5:9] = 3
    layout = aligned_layout(with_labels(tmp_path, labels), GRID)
    assert layout.boxes == {
        "label_3": ((10, 19), (20, 25), (5, 9)),
        "label_17": ((2, 7), (3, 10), (1, 4)),
    }
    assert layout.coverage == {"label_3": 1, "label_17": 105 / 106}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.indices((20, 30, 9))[0] % 2, "20x30x9 voxels.*20x30x10 voxels"),
        (np.indices(GRID.shape)[0] / 7, "fractions"),
        (np.indices(GRID.shape)[0], r"19 labels.*regions\.names"),
    ],
)
def test_a_bad_label_image_is_named(tmp_path, labels, message):
    with pytest.raises(InputError, match=rf"labels\.nii.*{message}"):
        aligned_layout(with_labels(tmp_path, labels), GRID)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Regions(names=["hippocampus_left"]), "hippocampus_left.*not in MNI space are box_1"),
        (Regions(boxes=BOXES, names=["side"]), "side.*back, front"),
        (Regions(boxes={"big": ((0, 21), (0, 30), (0, 11))}), r"big.*axis 1.*\n.*big.*axis 3"),
        (Regions(crop="fixed"), "needs regions to centre on"),
    ],
)
def test_settings_that_do_not_fit_aligned_volumes_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        aligned_layout(settings, GRID)


def test_boxes_are_not_ignored_in_mni_space():
    with pytest.raises(InputError, match="for aligned volumes"):
        atlas_layout(Regions(boxes=BOXES))
