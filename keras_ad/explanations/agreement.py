"""How far Grad-CAM++ and SHAP agree on a slice, and how far they do across people."""

import numpy as np
import pandas as pd
from scipy import stats

from keras_ad.explanations.highlights import head_of, top_pixels
from keras_ad.explanations.maps import ExplainedSlices

TOP_SHARE = 0.1
MOST_OTHERS = 5
MEASURES = ("correlation", "overlap")


def agreement(found: ExplainedSlices, seed: int = 0) -> pd.DataFrame:
    """For each slice and `measure`: with its `own` SHAP map, and with those of `others`.

    The others are other people's slices at the same level, and if possible of the same fold, so
    that what all heads or all of a model's maps share counts there too. All maps are for the class
    that the slice itself was given.
    """
    rng, rows, results = np.random.default_rng(seed), found.rows, []
    for row, subject, level, fold in rows[["subject", "level", "fold"]].itertuples():
        own = found.maps[row]
        alike = (rows["subject"] != subject) & (rows["level"] == level)
        same_model = alike & (rows["fold"] == fold)
        others = rows.index[same_model if same_model.any() else alike]
        head, gradcam = head_of(own.pixels), own.gradcam[own.predicted]
        pairs = pd.DataFrame(
            compared(gradcam, found.maps[each].shap[own.predicted], head, rng)
            for each in [row, *rng.permutation(others)[:MOST_OTHERS]]
        )
        results += [
            {"subject": subject, "measure": name, "own": values[0], "others": values[1:].mean()}
            for name, values in pairs.items()
        ]
    return pd.DataFrame(results)


def compared(
    first: np.ndarray, second: np.ndarray, head: np.ndarray, rng: np.random.Generator
) -> dict[str, float]:
    """Within the head: Spearman's rho, and the share of top pixels in common. NaN if flat."""
    if not (np.ptp(first[head]) and np.ptp(second[head])):
        return dict.fromkeys(MEASURES, np.nan)
    one, other = (top_pixels(values, head, TOP_SHARE, rng) for values in (first, second))
    return {
        "correlation": stats.spearmanr(first[head], second[head]).statistic,
        "overlap": (one & other).sum() / one.sum(),
    }
