"""Whether two models differ, from their scores on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

# Below this, the folds' differences vary by rounding alone.
NO_SPREAD = 1e-12


@dataclass(frozen=True)
class PairedTest:
    """The last three are None if the folds give no spread to test against."""

    difference: float | None
    cohens_d: float | None = None
    """The mean difference over the SD of the differences."""
    p: float | None = None
    corrected_p: float | None = None
    """Nadeau and Bengio's, which allows for the training people that folds share."""


def paired_test(
    first: Sequence[float | None], second: Sequence[float | None], repeats: int = 1
) -> PairedTest:
    """Two-sided t-tests of a cross-validation. Folds that lack either score are passed over."""
    folds = len(first) // repeats
    differences = np.array(first, float) - np.array(second, float)
    differences = differences[~np.isnan(differences)]
    if not differences.size:
        return PairedTest(None)
    mean = float(differences.mean())
    # Repeats test the same people again, so they add nothing to the plain test.
    independent = differences.size // repeats
    if independent < 2:
        return PairedTest(mean)
    if (sd := float(differences.std(ddof=1))) < NO_SPREAD:
        return PairedTest(0, 0, 1, 1) if abs(mean) < NO_SPREAD else PairedTest(mean)

    def p_value(variance_factor: float, count: int) -> float:
        return float(2 * stats.t.sf(abs(mean) / sd / np.sqrt(variance_factor), count - 1))

    tested_per_trained = 1 / (folds - 1)
    return PairedTest(
        difference=mean,
        cohens_d=mean / sd,
        p=p_value(1 / independent, independent),
        corrected_p=p_value(1 / differences.size + tested_per_trained, differences.size),
    )
