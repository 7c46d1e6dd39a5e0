"""Whether a prediction needs the highlighted pixels more than as many others."""

import numpy as np
from scipy.special import logsumexp

from keras_ad.explanations.highlights import displaced, head_of, top_pixels
from keras_ad.explanations.maps import METHODS, Predict

SHARES = (0.05, 0.1, 0.2)
CONTROLS = 5
EVALUATIONS = len(METHODS) * (1 + len(SHARES) * (1 + CONTROLS))


def log_odds_lost(
    predict: Predict,
    pixels: np.ndarray,
    filling: np.ndarray,
    values: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """What the predicted class loses when `filling` replaces each of `SHARES` of the head.

    Returns:
        `(shares, 2)`: for the top pixels of the map `values`, and the mean for those of the same
        map at random places. Scattered pixels would be no control: they add noise and hide nothing.
    """
    head, (whole,) = head_of(pixels), predict(pixels[None])
    predicted = int(whole.argmax())
    maps = [values, *(displaced(values, head, rng) for _ in range(CONTROLS))]
    lost = []
    for share in SHARES:
        masks = np.array([top_pixels(each, head, share, rng) for each in maps])
        left = _log_odds(predict(np.where(masks, filling, pixels)), predicted)
        lost.append(_log_odds(whole, predicted) - [left[0], left[1:].mean()])
    return np.array(lost)


def _log_odds(logits: np.ndarray, output: int) -> np.ndarray:
    """Unlike a probability, they still move when the network is sure."""
    return logits[..., output] - logsumexp(np.delete(logits, output, axis=-1), axis=-1)
