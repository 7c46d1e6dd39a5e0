import numpy as np
import pandas as pd
import pytest
from scipy import stats

from keras_ad.evaluation.ranks import correlation_within, friedman, stability, wilcoxon_pairs


def test_the_papers_stability():
    assert stability(0.1175) == pytest.approx(0.8949, abs=5e-5)


def test_the_papers_friedman_test():
    """Any 7 rankings of 6 regions whose rank sums have squares that add up to 3,741."""
    rng = np.random.default_rng(0)
    rankings = rng.permuted(np.tile(np.arange(1, 7), (5000, 7, 1)), axis=2)
    ranks = rankings[np.square(rankings.sum(1)).sum(1) == 3741][0]
    assert friedman(pd.DataFrame(ranks)) == pytest.approx((5.6939, 0.3372), abs=5e-5)


def test_the_papers_wilcoxon_test():
    shares = pd.DataFrame(np.random.default_rng(0).random((7, 6)))
    shares[1] = shares[0] + np.linspace(0.1, 0.2, 7)
    pairs = wilcoxon_pairs(shares)
    assert len(pairs) == 15
    assert pairs.loc[0, ["p", "adjusted_p"]].tolist() == pytest.approx([0.015625, 0.2344], abs=5e-5)


@pytest.mark.filterwarnings("error")
def test_constant_folds_show_no_difference():
    shares = pd.DataFrame(np.full((7, 6), 0.1))
    assert friedman(shares) == (0, 1)
    assert (wilcoxon_pairs(shares)[["p", "adjusted_p"]] == 1).all(axis=None)
    assert correlation_within(shares[0], shares[1], shares[2]) is None


def test_within_one_group_the_correlation_is_spearmans():
    x, y = pd.DataFrame(np.random.default_rng(1).integers(0, 9, (2, 30))).T.items()
    expected = stats.spearmanr(x[1], y[1])
    assert correlation_within(pd.Series([1] * 30), x[1], y[1]) == pytest.approx(tuple(expected))


def test_differences_between_folds_are_no_correlation():
    folds = pd.Series(np.repeat([0, 1, 2], 40))
    x, y = (10 * folds + noise for noise in np.random.default_rng(2).normal(size=(2, 120)))
    assert stats.spearmanr(x, y).statistic > 0.8
    assert abs(correlation_within(folds, x, y)[0]) < 0.2
