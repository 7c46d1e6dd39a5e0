import numpy as np
import pytest

from keras_ad import load_settings, predict, train


@pytest.mark.parametrize(
    ("model", "changes", "slices"),
    [("multi-roi", {"regions.shape": (8, 8, 8)}, 60), ("smmt", {"slices.size": 32}, 4)],
)
def test_a_probe_answers_as_predict_does_with_its_evidence(
    cohort, quickly, start, brain, scan, tmp_path, model, changes, slices
):
    quickly(train=lambda job: True)
    best = {"model": model, "recipe": "best", "split.folds": 2, "split.repeats": 1}
    run, values = tmp_path / "run", {"age": 80, "space": "mni"}
    train(cohort, run, settings=load_settings(changes=best | changes))
    case = start(run).finished(scan, **values)
    assert (case["stage"], case["no_heat_map"]) == ("done", None)
    (expected,) = predict(run, brain, tmp_path / "P.csv", values=values).table["p_AD"]
    assert case["answer"]["probabilities"]["AD"]["mean"] == pytest.approx(expected)
    found = case["heat_map"]
    assert (found["title"], len(found["slices"])) == ("Evidence for AD", slices)
    low, middle, high = np.array(found["ticks"], float)
    assert -low == high > middle == 0
