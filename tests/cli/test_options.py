import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from typer.main import get_command

import keras_ad
from keras_ad.cli.main import app, main
from keras_ad.errors import JobsFailed


@pytest.fixture
def status(monkeypatch):
    def of(*arguments):
        monkeypatch.setattr("sys.argv", ["keras-ad", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    return of


def test_the_commands_with_long_work_take_a_scheduler():
    commands = get_command(app).commands
    taking = {name for name in commands if "scheduler" in [p.name for p in commands[name].params]}
    assert taking == {"preprocess", "train", "run", "demo", "tune", "explain", "audit", "predict"}


def test_options_beat_set_which_beats_the_file_and_all_runs_on_the_cluster(
    status, monkeypatch, tmp_path
):
    events = []

    @contextmanager
    def cluster(address):
        events.append(address)
        yield

    def train(manifest, out, settings, jobs):
        events.append((settings.seed, settings.split.folds, settings.training.epochs, jobs))
        return SimpleNamespace(metrics=None, failures=[])

    monkeypatch.setitem(vars(keras_ad), "cluster", cluster)
    monkeypatch.setitem(vars(keras_ad), "train", train)
    (config := tmp_path / "s.toml").write_text("seed = 1\nsplit.folds = 3\ntraining.epochs = 5")
    options = ["--set=split.folds=4", "--set=training.epochs=6", "--epochs=7", "--jobs=2"]
    assert status("train", "m.csv", "--out=o", "--config", config, *options, "--scheduler=far") == 0
    assert events == ["far", (1, 4, 7, 2)]


def test_failed_jobs_exit_with_1(status, monkeypatch, capsys):
    def explain(*_, **__):
        raise JobsFailed("Fold 2 failed.")

    monkeypatch.setitem(vars(keras_ad), "explain", explain)
    assert status("explain", "run") == 1
    assert capsys.readouterr().err == "Fold 2 failed.\n"


@pytest.mark.parametrize("command", [[], ["train"]])
def test_help_loads_no_slow_library(command):
    script = (
        "import sys; from keras_ad.cli.main import app; app(standalone_mode=False); "
        "sys.exit(len({'pydantic', 'numpy', 'dask'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script, *command, "--help"], capture_output=True)
    assert done.returncode == 0
    assert (b"--epochs" if command else b"preprocess") in done.stdout
