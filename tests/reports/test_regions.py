import io

import nibabel as nib
import numpy as np
import pytest

from keras_ad.data.layout import aligned_layout, atlas_layout
from keras_ad.imaging.boxes import Grid
from keras_ad.reports.regions import draw_regions
from keras_ad.settings.regions import Regions


def test_each_atlas_region_is_drawn_inside_its_box_on_its_own_side():
    names = ["hippocampus_left", "parietal_right", "entorhinal_left"]
    # With tau 0 no slice is dropped, so a box holds all of its region.
    figure = draw_regions(atlas_layout(Regions(names=names, tau=0)), None)
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == 9
    assert figure.subfigs[0].get_suptitle().startswith("Hippocampus left: the crop holds")
    for axes in figure.axes:
        box = axes.patches[0].get_bbox().padded(0.01)
        assert all(box.contains(*point) for point in axes.collections[0].get_paths()[0].vertices)
    centres = [axes.patches[0].get_center()[0] for axes in figure.axes[::3]]
    assert [centre < 91 for centre in centres] == [True, False, True]


@pytest.mark.parametrize("seed", range(5))
def test_a_box_is_drawn_around_its_voxels_however_the_scan_is_stored(tmp_path, seed):
    rng = np.random.default_rng(seed)
    voxels = np.zeros((20, 24, 16), np.float32)
    voxels[2:8, 15:22, 3:7] = 1
    scales = np.diag([*rng.choice([-1, 1], 3) * rng.uniform(1, 3, 3), 1])
    image = nib.Nifti1Image(voxels, scales[:, [*rng.permutation(3), 3]])
    image.to_filename(tmp_path / "scan.nii")
    layout = aligned_layout(Regions(boxes={"spot": ((2, 8), (15, 22), (3, 7))}), Grid.of(image))

    for axes in draw_regions(layout, tmp_path / "scan.nii").axes:
        section, (_, width, _, height) = axes.images[0].get_array(), axes.images[0].get_extent()
        bright = np.argwhere(section.T > 0)
        corners = np.array([bright.min(axis=0), bright.max(axis=0) + 1])
        expected = corners / section.T.shape * [width, height]
        np.testing.assert_allclose(axes.patches[0].get_bbox().get_points(), expected, atol=1e-6)


def test_boxes_are_drawn_without_an_example():
    layout = aligned_layout(Regions(), Grid.of(nib.Nifti1Image(np.zeros((8, 9, 4)), np.eye(4))))
    assert sum(len(axes.patches) for axes in draw_regions(layout, None).axes) == 18
