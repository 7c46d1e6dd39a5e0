import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats

from keras_ad.data.crops import cut_scan
from keras_ad.data.slicing import file_slices, mni_slices
from keras_ad.explanations.agreement import agreement
from keras_ad.explanations.deletion import log_odds_lost
from keras_ad.explanations.highlights import displaced, head_of, top_pixels
from keras_ad.explanations.maps import ExplainedSlices, SliceMaps
from keras_ad.imaging.template import template
from keras_ad.reports.map_tables import agreement_table, atlas_tables, deletion_table
from keras_ad.settings.slices import Slices

ROWS, COLUMNS = np.indices((64, 64))
HEAD = (np.hypot(ROWS - 32, COLUMNS - 32) < 28).astype("float32")
FILES = file_slices(Slices(size=64))


def blob(row, column):
    return np.exp(-(np.hypot(ROWS - row, COLUMNS - column) ** 2) / 200)


def explained(pairs, pixels=HEAD, layout=FILES, subjects=None, lost=None, folds=1):
    """A slice for each pair of maps, which are for AD, the label and the prediction."""
    maps = [
        SliceMaps(
            pixels,
            np.array([0.0, 1]),
            *(np.stack([0 * each, each]) for each in pair),
            np.broadcast_to(lost[row] if lost else 0, (2, 3, 2)),
        )
        for row, pair in enumerate(pairs)
    ]
    rows = pd.DataFrame({"subject": subjects or range(len(maps))})
    rows = rows.assign(label="AD", place=0, level=0, fold=folds)
    return ExplainedSlices(rows, maps, ("CN", "AD"), layout, 0)


def test_a_map_on_the_left_hippocampus_falls_in_it():
    layout = mni_slices(Slices(size=218, count=1, mni_z=(-18, -18)))
    # A pixel is a millimetre. The hippocampus is at x = -27 and y = -18, and the picture has the
    # person's left on the left, x = 0 in column 109, the front up, and y = 91 in row 0.
    left = np.zeros((218, 218))
    left[107:112, 80:85] = 1
    pixels = cut_scan(template(), layout)[0, 0].astype("float32")
    (table,) = atlas_tables(explained([(left, left[:, ::-1] - left)], pixels, layout))
    shares = pd.DataFrame(table.rows).set_index("Region").astype(float)
    assert shares.at["Hippocampus left", "AD: Grad-CAM++ (%)"] > 90
    assert shares.at["Hippocampus right", "AD: SHAP (%)"] > 90
    assert shares.at["Hippocampus left", "AD: SHAP (%)"] == 0
    assert 1 < shares.at["Hippocampus left", "AD: area (%)"] < 5
    assert shares.at["Outside the head", "AD: area (%)"] > 50


def test_there_are_no_atlas_regions_outside_mni_space():
    assert not list(atlas_tables(explained([(HEAD, HEAD)])))


def test_the_control_is_as_many_pixels_of_the_head_in_few_patches():
    rng, head, values = np.random.default_rng(0), head_of(HEAD), blob(20, 20)
    top = top_pixels(values, head, 0.1, rng)
    controls = [top_pixels(displaced(values, head, rng), head, 0.1, rng) for _ in range(50)]
    assert top[20, 20]
    assert top.sum() == round(0.1 * head.sum())
    for control in controls:
        assert control.sum() == (control & head).sum() == top.sum()
        assert ndimage.label(control, np.ones((3, 3)))[1] <= 4
    assert np.mean([(control & top).sum() / top.sum() for control in controls]) < 0.2


def test_deleting_tells_a_true_map_from_a_false_one():
    def predict(slices):
        return np.stack([np.zeros(len(slices)), slices[:, 18:23, 18:23].sum((1, 2))], axis=1)

    true, false = (
        log_odds_lost(predict, HEAD, 0 * HEAD, values, np.random.default_rng(0))
        for values in (blob(20, 20), blob(44, 44))
    )
    assert (true[:, 0] == 25).all()
    assert (true[:, 1] < 12).all()
    assert (false[:, 0] == 0).all()


def test_only_maps_that_differ_by_person_agree_beyond_the_control():
    places = [(16, 32), (48, 32), (32, 16), (32, 48)]
    personal = agreement(explained([(blob(*at), blob(*at)) for at in places]))
    shared = agreement(explained([(blob(16, 32), blob(16, 32))] * 4))
    assert (personal["own"] > 0.98).all()
    assert (personal["others"] < 0.1).all()
    assert (shared[["own", "others"]] > 0.98).all(axis=None)


def test_what_one_models_maps_share_is_no_agreement():
    pairs = [(blob(row, 32), blob(row, 32)) for row in (16, 16, 48, 48)]
    assert (agreement(explained(pairs, folds=[1, 1, 2, 2]))["others"] > 0.98).all()


def test_flat_maps_are_left_out_of_the_agreement():
    for row in agreement_table(explained([(0 * HEAD, blob(16, 32))] * 2)).rows:
        assert (row["Slices"], row["Same slice"], row["p"]) == ("0", "n/a", "n/a")


def test_the_test_is_over_people_and_not_slices():
    lost = [(1, 0), (3, 0), (4, 1), (8, 1)]
    row, *_ = deletion_table(explained([(HEAD, HEAD)] * 4, subjects=[*"aabc"], lost=lost)).rows
    expected = stats.ttest_rel([2, 4, 8], [0, 1, 1])
    assert (row["People"], row["Slices"], row["Difference"]) == ("3", "4", "4.000")
    assert float(row["p"]) == pytest.approx(expected.pvalue, abs=1e-3)
    assert row["95% interval"] == "{:.3f} to {:.3f}".format(*expected.confidence_interval())
