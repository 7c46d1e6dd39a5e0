import numpy as np
import pytest
from scipy import stats

from keras_ad.evaluation.paired import PairedTest, paired_test


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_scipy_and_the_correction_only_weakens(seed):
    first, second = np.random.default_rng(seed).random((2, 7))
    test, expected = paired_test(first, second), stats.ttest_rel(first, second)
    assert test.p == pytest.approx(expected.pvalue)
    assert test.cohens_d == pytest.approx(expected.statistic / np.sqrt(7))
    # With 60 of 420 people tested, the variance's 1/7 becomes 1/7 + 60/360.
    corrected = expected.statistic * np.sqrt((1 / 7) / (1 / 7 + 60 / 360))
    assert test.corrected_p == pytest.approx(2 * stats.t.sf(abs(corrected), 6))
    assert test.corrected_p > test.p


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([1, 1, 1], [1, 1, 1], PairedTest(0, 0, 1, 1)),
        ([0.9, 0.8, 0.7], [0.8, 0.7, 0.6], PairedTest(pytest.approx(0.1))),
        ([1, None], [0.5, 1], PairedTest(0.5)),
        ([None, None], [1, 1], PairedTest(None)),
    ],
)
def test_constant_or_unscored_folds_give_no_nan(first, second, expected):
    assert paired_test(first, second) == expected


def test_repeats_do_not_make_a_difference_certain():
    first, second = np.random.default_rng(0).random((2, 7))
    repeated = paired_test(np.tile(first, 10), np.tile(second, 10), repeats=10)
    assert repeated.p == pytest.approx(paired_test(first, second).p, abs=0.05)
