from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import resample_from_to
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from keras_ad.cohorts.manifest import read_manifest
from keras_ad.data.crops import cut_crops
from keras_ad.errors import InputError
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.imaging.synthetic_heads import make_anatomy, make_head
from keras_ad.imaging.template import template
from keras_ad.settings.regions import Regions


def cohort(folder, people, **options):
    return read_manifest(write_cohort(folder, people, **{"voxel_mm": 4} | options))


def contents(rows):
    return [Path(image).read_bytes() for image in rows["image"]]


def test_only_mmse_and_the_grade_follow_the_label(tmp_path):
    rows = cohort(tmp_path, 400, voxel_mm=8)
    ill = rows["cdr"] > 0
    assert (ill.sum(), set(rows["cdr"])) == (200, {0, 1, 2})
    assert rows.loc[0, ["subject", "cohort", "space"]].tolist() == [
        "SYN_0001",
        "synthetic",
        "native",
    ]
    # Three standard errors of an AUC of 200 against 200.
    assert roc_auc_score(ill, rows["age"]) == pytest.approx(0.5, abs=0.087)
    assert roc_auc_score(ill, rows["sex"] == "F") == pytest.approx(0.5, abs=0.087)
    assert 0.8 < roc_auc_score(ill, -rows["mmse"]) < 0.97
    assert roc_auc_score(ill, rows["atrophy"].astype(float)) == 1


def test_a_stopped_cohort_resumes_to_the_same_heads_without_rewriting(tmp_path):
    whole = cohort(tmp_path / "whole", 4, jobs=3)
    first = Path(cohort(tmp_path / "resumed", 2, jobs=1).loc[0, "image"])
    written = first.stat().st_mtime_ns
    assert contents(cohort(tmp_path / "resumed", 4)) == contents(whole)
    assert first.stat().st_mtime_ns == written


def test_other_arguments_never_reuse_a_head(tmp_path):
    variants = [{}, {"seed": 1}, {"space": "mni"}, {"voxel_mm": 5}, {"atrophy_in": []}]
    assert len({contents(cohort(tmp_path, 2, **options))[1] for options in variants}) == 5


def test_atrophy_in_one_hemisphere_shows_in_its_crop_and_not_in_the_other(tmp_path):
    rows = cohort(tmp_path, 40, space="mni", atrophy_in=["hippocampus_left"])
    settings = Regions(names=["hippocampus_left", "hippocampus_right"], shape=(8, 8, 8))
    crops = np.load(cut_crops(rows, settings, tmp_path).path).astype(float).reshape(40, 2, -1)
    grade = rows["atrophy"].astype(float)
    darkening = [
        [spearmanr(grade, -voxel).statistic for voxel in crops[:, side].T if voxel.any()]
        for side in range(2)
    ]
    assert max(darkening[0]) > 0.9
    assert max(darkening[1]) < 0.6


def test_ventricles_widen_with_the_grade():
    anatomy = make_anatomy(2, ["ventricle_left", "ventricle_right"])
    heads = [make_head(anatomy, grade, "mni", np.random.default_rng(0)) for grade in (0, 0.5, 1)]
    none, some, most = (np.sum(head.dataobj[30:60, 35:80, 36:52] < 400) for head in heads)
    assert 1.2 * none < some < most / 1.2


def test_mni_heads_lie_on_the_template_and_native_ones_do_not(tmp_path):
    def likeness(space):
        head = nib.load(cohort(tmp_path / space, 1, space=space).loc[0, "image"])
        expected = resample_from_to(template(), head, order=1).get_fdata()
        return np.corrcoef(head.get_fdata().ravel(), expected.ravel())[0, 1]

    assert likeness("mni") > 0.97
    assert likeness("native") < 0.9


def test_native_brains_are_whole_and_of_human_size(tmp_path):
    for image in cohort(tmp_path, 30)["image"]:
        brain = nib.load(image).get_fdata() > 300
        assert brain[1:-1, 1:-1, 1:-1].sum() == brain.sum()
        assert 1.1 < brain.sum() * 4**3 / 1e6 < 2.0


def test_all_bad_arguments_are_named_at_once(tmp_path):
    with pytest.raises(InputError) as error:
        write_cohort(tmp_path, 0, -1, voxel_mm=0, space="aligned", atrophy_in=["nose"])
    assert len(error.value.problems) == 5
    assert not list(tmp_path.iterdir())
