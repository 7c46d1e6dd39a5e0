import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from keras_ad.evaluation.baselines import baseline_columns, baseline_predictions
from keras_ad.evaluation.intervals import over_folds, over_people, t_interval
from keras_ad.evaluation.metrics import scores
from keras_ad.evaluation.predictions import prediction_table


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("classes", [2, 3])
def test_scores_equal_scikit_learns(seed, classes):
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), rng.integers(classes, size=30)]
    probabilities = rng.dirichlet(np.ones(classes), 8)[rng.integers(8, size=len(labels))]  # Ties.
    called = probabilities.argmax(1)
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(labels, called).reshape(-1, 4).T
    positive = [1] if classes == 2 else [0, 1, 2]
    expected = {
        "accuracy": metrics.accuracy_score(labels, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, called),
        "sensitivity": (tp / (tp + fn))[positive].mean(),
        "specificity": (tn / (tn + fp))[positive].mean(),
        "precision": metrics.precision_score(labels, called, average="macro", zero_division=0),
        "f1": metrics.f1_score(labels, called, average="macro"),
        "auc": metrics.roc_auc_score(
            labels, probabilities[:, positive].squeeze(), multi_class="ovr"
        ),
    }
    assert scores(labels, probabilities) == pytest.approx(expected)


def test_a_fold_with_one_class_has_an_accuracy_but_no_auc():
    found = scores(np.zeros(2, int), np.array([[0.9, 0.1], [0.2, 0.8]]))
    assert found["accuracy"] == 0.5
    assert np.isnan(found["auc"])


def test_the_papers_interval():
    assert t_interval(97.62, 1.21, 7) == pytest.approx((96.50, 98.74), abs=0.005)


def test_constant_and_unscored_folds():
    assert over_folds(np.array([0.5, 0.5, np.nan])) == {
        "mean": 0.5,
        "sd": 0,
        "interval": [0.5, 0.5],
        "folds": [0.5, 0.5, None],
    }
    assert over_folds(np.array([np.nan, np.nan]))["mean"] is None


def test_repeats_do_not_narrow_the_interval():
    folds = np.array([0.6, 0.7, 0.65, 0.8, 0.55, 0.7, 0.75])
    once, repeated = over_folds(folds), over_folds(np.tile(folds, 5), repeats=5)
    assert np.ptp(repeated["interval"]) == pytest.approx(np.ptp(once["interval"]), rel=0.1)


def test_the_bootstrap_agrees_with_scipys():
    rng = np.random.default_rng(0)
    controls, patients = rng.beta(2, 3, 70), rng.beta(3, 2, 30)
    p = np.r_[controls, patients]
    found = over_people(np.repeat([0, 1], [70, 30]), np.c_[1 - p, p][None], seed=0)["auc"]
    expected = stats.bootstrap(
        (patients, controls),
        lambda a, b, axis: stats.mannwhitneyu(a, b, axis=axis).statistic / 2100,
        method="percentile",
        rng=rng,
    )
    assert found["interval"] == pytest.approx(list(expected.confidence_interval), abs=0.015)


SPLITS = pd.DataFrame(
    {"subject": list("abcdabcd"), "repeat": 1, "fold": np.repeat([1, 2], 4)}
).assign(role=["test", "test", "train", "validation", "train", "validation", "test", "test"])


def test_a_person_gets_the_mean_of_their_scans():
    rows = pd.DataFrame({"subject": list("aabcd"), "label": ["CN", "CN", "AD", "CN", "AD"]})
    by_fold = {1: np.array([[1, 0], [0.5, 0.5], [0.1, 0.9]]), 2: np.array([[0.6, 0.4], [0.3, 0.7]])}
    table = prediction_table(rows, SPLITS, by_fold, ("CN", "AD"))
    assert list(table) == ["subject", "repeat", "fold", "label", "p_CN", "p_AD"]
    assert table["p_AD"].tolist() == [0.25, 0.9, 0.4, 0.7]


def test_a_baseline_learns_nothing_from_the_people_it_tests():
    # The folds disagree about the direction, so only an honest fit gets everyone wrong.
    rows = pd.DataFrame({"subject": list("abcd"), "label": ["CN", "AD", "CN", "AD"]})
    values = pd.DataFrame({"mmse": [30, 10, 19, 21]})
    found = baseline_predictions(rows, values, SPLITS, ("CN", "AD"))
    assert (found["p_AD"] > 0.5).tolist() == [True, False, True, False]


def test_baselines_need_their_columns():
    assert baseline_columns(["age"], []) == {"chance": [], "age_and_sex": ["age"]}
