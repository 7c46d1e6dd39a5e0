"""KerasTuner's Hyperband, asked for whole rounds of trials that then run elsewhere."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from keras_ad.quiet import silenced

Space = Mapping[str, Sequence[Any]]

# Hyperband never promotes anyone if the space runs out, so each draw is made unique.
_DRAWS = 2**30


@dataclass(frozen=True)
class Candidate:
    values: dict[str, Any]
    epochs: int


def hyperband(
    space: Space,
    epochs: int,
    factor: int,
    seed: int,
    score: Callable[[list[Candidate]], Sequence[float]],
) -> None:
    """Call `score` on one round of candidates after another. A higher score is better.

    The rounds follow from the seed and the scores alone, so a search resumes by going through them
    again, and does not depend on how many trials run at once.
    """
    with silenced():
        import keras_tuner

    parameters = keras_tuner.HyperParameters()
    for name, values in space.items():
        parameters.Choice(name, list(range(len(values))), ordered=False)
    parameters.Int("draw", 0, _DRAWS)
    oracle = keras_tuner.oracles.HyperbandOracle(
        keras_tuner.Objective("score", "max"),
        max_epochs=epochs,
        factor=factor,
        seed=seed + 1,  # It takes 0 for no seed.
        hyperparameters=parameters,
    )
    oracle.verbose = 0
    with tempfile.TemporaryDirectory() as scratch:
        oracle._set_project_dir(scratch, "oracle")
        while trials := list(takewhile(_is_ready, map(oracle.create_trial, map(str, count())))):
            drawn = [trial.hyperparameters.values for trial in trials]
            candidates = [
                Candidate({name: space[name][each[name]] for name in space}, each["tuner/epochs"])
                for each in drawn
            ]
            for trial, value in zip(trials, score(candidates), strict=True):
                oracle.update_trial(trial.trial_id, {"score": value})
                trial.status = "COMPLETED"
                oracle.end_trial(trial)


def _is_ready(trial: Any) -> bool:
    return bool(trial.status == "RUNNING")
