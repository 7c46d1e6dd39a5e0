import json
import time
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, dashboard, load_settings, train, tune
from keras_ad.jobs import Failure
from keras_ad.jobs.workers import DIED
from keras_ad.studies.hyperband import hyperband

SEED_THAT_TRIES_BOTH = 0


@pytest.fixture
def manifest(invented_people, tmp_path):
    rows = invented_people(60)
    # An age of their own shows whom a job was given.
    rows.assign(age=30 + np.arange(60)).to_csv(tmp_path / "m.csv", index=False)
    return tmp_path / "m.csv"


def best_near_0002(job):
    return 1 / (1 + abs(np.log(job.settings.training.learning_rate / 2e-4)).item())


def test_hyperband_gives_more_epochs_to_the_best_even_in_a_small_space():
    rounds = []

    def score(candidates):
        rounds.append(candidates)
        return [candidate.values["x"] for candidate in candidates]

    hyperband({"x": [1, 2, 3]}, epochs=9, factor=3, seed=0, score=score)
    assert [sorted({c.epochs for c in each}) for each in rounds] == [[1, 3, 9], [3, 9], [9]]
    assert {candidate.values["x"] for candidate in rounds[-1]} == {3}


def test_the_best_trial_is_refined_and_never_tested_on_the_people_it_saw(
    manifest, guessing, tmp_path
):
    settings = load_settings(changes={"training.epochs": 9, "search.network.depth": [1, 2]})
    with guessing(best_near_0002) as jobs:
        tuned = tune(manifest, tmp_path / "search", settings=settings)
        assert {job.settings.network.depth for job in jobs} == {1, 2}
        given = [part.features["clinical"][:, 0] for j in jobs for part in (j.train, j.validation)]
        seen = {f"{age - 30:03.0f}" for age in np.concatenate(given)}
        best = load_settings(tmp_path / "search" / "best.toml")
        train(manifest, tmp_path / "run", settings=best)
    assert best == tuned.best
    assert (best.training.learning_rate, best.training.epochs) == (2e-4, 9)
    assert len(seen) == 18
    tested = set(pd.read_csv(tmp_path / "run" / "predictions.csv", dtype=str)["subject"])
    assert len(tested) == 42
    assert not tested & seen


def test_a_search_survives_failures_and_a_kill(manifest, guessing, tmp_path):
    def outcome(job):
        if len(jobs) == stop_at:
            raise KeyboardInterrupt
        died = job.settings.training.batch_size == 16
        return Failure("The worker died.") if died else best_near_0002(job)

    settings, stop_at = load_settings(changes={"training.epochs": 9}), None
    with guessing(outcome) as jobs:
        whole, count = tune(manifest, tmp_path / "whole", settings=settings), len(jobs)
    with guessing(outcome) as jobs:
        stop_at = count // 2
        with pytest.raises(KeyboardInterrupt):
            tune(manifest, tmp_path / "killed", settings=settings)
        stop_at = None
        assert tune(manifest, tmp_path / "killed", settings=settings).best == whole.best
    assert len(jobs) == count
    assert whole.failures
    assert whole.best.training.batch_size != 16


def test_a_trial_whose_worker_dies_gets_one_more_try(manifest, guessing, tmp_path):
    tries = []

    def outcome(job):
        tries.append(job.folder)
        return DIED if tries.count(job.folder) == 1 or job.folder == tries[0] else 0.5

    with guessing(outcome):
        tuned = tune(
            manifest, tmp_path / "s", settings=load_settings(changes={"training.epochs": 2})
        )
    assert tuned.failures == [f"Trial {tries[0].path.name} failed. {DIED.reason}"]
    assert len(tries) == 2 * len(set(tries))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"search.network.dept": [1]}, "Did you mean network.depth"),
        ({"search.training.batch_size": [0]}, "batch_size cannot be 0"),
        ({"search.share": 0.01}, "sets aside 1 person"),
        ({"search.share": 0.8}, "4 people whom no search has seen"),
    ],
)
def test_a_search_that_cannot_work_is_refused_at_once(manifest, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        tune(manifest, tmp_path / "search", settings=load_settings(changes=changes))
    assert not (tmp_path / "search").exists()


def test_real_trials_of_which_one_diverges_appear_on_the_dashboard(manifest, tiny, tmp_path):
    space = {"learning_rate": [1e30, 1e-3], "optimizer": ["adam"], "batch_size": [6]}
    settings = tiny(search__training=space, search__refine=False, seed=SEED_THAT_TRIES_BOTH)
    tuned = tune(manifest, tmp_path / "search", settings=settings)
    assert tuned.best.training.learning_rate == 1e-3
    assert ["not a number" in failure for failure in tuned.failures] == [True]

    address = dashboard(tmp_path / "search", port=0).removesuffix("#hparams")
    assert address.startswith("http://127.0.0.1:")
    shown = _when_loaded(address)
    assert {group["hparams"]["training.learning_rate"] for group in shown} == {1e30, 1e-3}
    assert sorted(group["hparams"]["failed"] for group in shown) == [False, True]


def _when_loaded(address):
    query = {"experimentName": "", "startIndex": 0, "sliceSize": 9, "allowedStatuses": [0, 1, 2, 3]}
    url = f"{address}data/plugin/hparams/session_groups?request={quote(json.dumps(query))}"
    for _ in range(100):
        with build_opener(ProxyHandler({})).open(url) as answer:
            if len(groups := json.load(answer)["sessionGroups"]) == 2:
                break
        time.sleep(0.1)
    return groups


def test_the_dashboard_needs_a_search(tmp_path):
    with pytest.raises(InputError, match="holds no search"):
        dashboard(tmp_path)
