import numpy as np
import pandas as pd

from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.rivals import beats, holds, learns_nothing, slice_gain

LABELS = np.arange(60) % 2
SUBJECTS = [f"p{number:02}" for number in range(60)]


def predictions(skill):
    risk = 1 / (1 + np.exp(np.random.default_rng(3).normal(size=60) - skill * (LABELS - 0.5)))
    people = {"subject": SUBJECTS, "repeat": 1, "fold": 1, "label": np.where(LABELS, "AD", "CN")}
    return pd.DataFrame(people | {"p_CN": 1 - risk, "p_AD": risk})


def test_a_split_by_slice_that_scores_on_shuffled_labels_and_not_by_person_fails():
    slices = pd.DataFrame({"subject": SUBJECTS * 2, "fold": 1, "slice": range(120)})
    splits = slices.assign(role=np.repeat(["train", "test"], 60))
    evidence = Evidence(("CN", "AD"), predictions(6), splits)
    for answer in (learns_nothing(evidence, predictions(6)), slice_gain(evidence, predictions(0))):
        assert (answer.verdict, answer.subjects) == ("fail", SUBJECTS)


def test_an_honest_model_passes_and_a_loss_only_warns():
    evidence, guess = Evidence(("CN", "AD"), predictions(3), None), predictions(0)
    answers = [
        learns_nothing(evidence, guess),
        slice_gain(evidence, predictions(6)),
        beats(evidence, guess, "a guess"),
        holds(evidence, predictions(3), "Elsewhere"),
        beats(evidence, predictions(6), "an oracle"),
        holds(evidence, guess, "Elsewhere"),
    ]
    assert [answer.verdict for answer in answers] == ["pass"] * 4 + ["warn"] * 2
