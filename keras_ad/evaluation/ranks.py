"""Whether some of several things score higher than others, fold after fold."""

from itertools import combinations

import pandas as pd
from scipy import stats


def stability(variation: float) -> float:
    """From a coefficient of variation: 1 if the folds agree, towards 0 as they scatter."""
    return 1 / (1 + variation)


def friedman(scores: pd.DataFrame) -> tuple[float, float]:
    """The statistic and p, for a row for each fold and three columns or more."""
    if scores.nunique(axis=1).eq(1).all():
        return 0.0, 1.0
    statistic, p = stats.friedmanchisquare(*scores.to_numpy().T)
    return float(statistic), float(p)


def wilcoxon_pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """The signed-rank `p` of each pair of columns, and Bonferroni's `adjusted_p`."""
    pairs = pd.DataFrame(combinations(scores, 2), columns=["first", "second"])
    differences = [scores[first] - scores[second] for first, second in pairs.to_numpy()]
    p = pd.Series([stats.wilcoxon(each).pvalue if each.any() else 1.0 for each in differences])
    return pairs.assign(p=p, adjusted_p=(p * len(pairs)).clip(upper=1))


def correlation_within(groups: pd.Series, x: pd.Series, y: pd.Series) -> tuple[float, float] | None:
    """Spearman's rho and p, from ranks within each group, since each fold has its own model."""
    ranks = pd.DataFrame({"x": x, "y": y}).dropna().groupby(groups).rank(pct=True)
    ranks -= ranks.groupby(groups).transform("mean")
    freedom = len(ranks) - groups[ranks.index].nunique() - 1
    if freedom < 1 or (ranks.std() < 1e-12).any():
        return None
    rho = float(ranks["x"].corr(ranks["y"]))
    return rho, float(stats.beta.sf(rho**2, 0.5, freedom / 2))
