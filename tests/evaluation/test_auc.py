import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from keras_ad.evaluation.auc import Auc, independent_difference, paired_difference
from keras_ad.evaluation.calibration import Calibration
from keras_ad.evaluation.estimates import Estimate


def table(labels, probabilities, repeat=1):
    given = {f"p_{number}": column for number, column in enumerate(probabilities.T)}
    people = {"subject": np.arange(len(labels)), "label": labels.astype(str), "repeat": repeat}
    return pd.DataFrame(people | given)


def guesses(labels, rng, classes, shared=0):
    """Rounded, so that there are ties."""
    odds = np.exp(
        (np.eye(classes)[labels] + rng.normal(size=(len(labels), classes)) + shared).round()
    )
    return odds / odds.sum(1, keepdims=True)


def test_delongs_test_is_that_of_his_formulas_over_all_pairs():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [25, 15])
    first, second = guesses(labels, rng, 2), guesses(labels, rng, 2)
    wins = np.array(
        [(1 + np.sign(p[labels == 1, 1, None] - p[labels == 0, 1])) / 2 for p in (first, second)]
    )
    covariance = np.cov(wins.mean(2)) / 15 + np.cov(wins.mean(1)) / 25
    gap, error = wins[0].mean() - wins[1].mean(), np.sqrt(np.dot([1, -1] @ covariance, [1, -1]))

    found = paired_difference(table(labels, first), table(labels, second), "01")
    assert found.first == pytest.approx(roc_auc_score(labels, first[:, 1]))
    assert found.interval == pytest.approx(stats.norm.interval(0.95, gap, error))
    assert found.p == pytest.approx(2 * stats.norm.sf(abs(gap) / error))


def test_with_three_classes_it_agrees_with_a_paired_bootstrap():
    rng, labels = np.random.default_rng(1), np.repeat([0, 1, 2], [60, 40, 30])
    shared = rng.normal(size=(130, 3))
    first, second = (guesses(labels, rng, 3, shared) for _ in range(2))

    def auc(scores):
        tests = (
            stats.mannwhitneyu(scores[:, labels == c, c], scores[:, labels != c, c], axis=1)
            for c in range(3)
        )
        sizes = np.bincount(labels)
        return np.mean([t.statistic / n / (130 - n) for t, n in zip(tests, sizes, strict=True)], 0)

    drawn = np.hstack(
        [rng.choice(np.flatnonzero(labels == c), (2000, (labels == c).sum())) for c in range(3)]
    )
    found = paired_difference(table(labels, first), table(labels, second), "012")
    assert found.first == pytest.approx(roc_auc_score(labels, first, multi_class="ovr"))
    spread = (auc(first[drawn]) - auc(second[drawn])).std()
    assert np.ptp(found.interval) == pytest.approx(2 * 1.96 * spread, rel=0.06)


def test_repeats_do_not_narrow_the_interval_and_a_perfect_auc_has_one():
    labels = np.repeat([0, 1], [20, 10])
    given = guesses(labels, np.random.default_rng(0), 2)
    thrice = pd.concat([table(labels, given, repeat) for repeat in (1, 2, 3)])
    once = Auc.of(table(labels, given), "01").estimate()
    assert Auc.of(thrice, "01").estimate().interval == pytest.approx(once.interval)
    perfect = Auc.of(table(labels, np.eye(2)[labels]), "01").estimate()
    assert perfect.interval == pytest.approx(stats.binomtest(10, 10).proportion_ci(method="wilson"))


def test_two_groups_differ_as_in_newcombes_method():
    shares = [stats.binomtest(56, 70), stats.binomtest(48, 80)]
    both = (Estimate(share.statistic, share.proportion_ci(method="wilson")) for share in shares)
    assert independent_difference(*both).interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_the_calibration_error_is_the_mean_miss_over_the_bins():
    risks, labels = np.repeat([0.1, 0.9], [10, 30]), np.repeat([0, 1, 1, 0], [7, 3, 15, 15])
    error = Calibration(labels, np.c_[1 - risks, risks]).error(seed=0)
    assert error.value == pytest.approx((10 * 0.2 + 30 * 0.4) / 40)
    assert error.interval[0] < error.value < error.interval[1]
