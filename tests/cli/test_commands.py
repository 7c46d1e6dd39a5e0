import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from keras_ad.imaging.synthetic import write_cohort

TINY = ["--epochs=1", "--folds=2", "--set=regions.shape=[8,8,8]", "--set=network.depth=1"]


def keras_ad(*arguments):
    command = Path(sys.executable).with_name("keras-ad")
    done = subprocess.run([command, *arguments], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize("arguments", [["--help"], ["manifest", "people.csv", "--out", "m.csv"]])
def test_light_commands_load_no_framework(arguments, invented_people, tmp_path):
    invented_people(4).to_csv(tmp_path / "people.csv", index=False)
    script = (
        "import sys; from keras_ad.cli.main import app; app(standalone_mode=False); "
        "sys.exit(len({'tensorflow', 'torch', 'keras'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--folds", "9"], "Class AD has 4 people, fewer than the 9 folds"),
        (["--inputs", "pet"], "inputs cannot be 'pet'"),
        (["--set", "epochs=3"], "Did you mean training.epochs?"),
        (["--config", "absent.toml"], "absent.toml: No such file"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, message, invented_people, tmp_path):
    invented_people(12).to_csv(tmp_path / "people.csv", index=False)
    done = keras_ad("run", tmp_path / "people.csv", "--out", tmp_path / "out", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_run_goes_from_raw_scans_to_a_report_in_spite_of_a_bad_one(tmp_path):
    manifest = write_cohort(tmp_path / "cohort", people=9)
    next(manifest.parent.glob("*/SYN_0009*")).write_text("not a scan")
    out = tmp_path / "résultat 1"
    done = keras_ad("run", manifest, "--out", out, "--set", "preprocess.size=reduced", *TINY)

    assert done.returncode == 1
    assert done.stderr.index("Expect about") < done.stderr.index("Preprocessing")
    assert "SYN_0009" in done.stderr
    assert f"Report: {out / 'report.html'}" in done.stdout
    assert pd.read_csv(out / "excluded.csv")["subject"].tolist() == ["SYN_0009"]
    config = json.loads((out / "config.json").read_text())
    assert [len(columns) for columns in config["features"].values()] == [3, 12]
    assert config["layout"]["source"] == "atlas"


def test_run_on_the_oasis_slabs(real_data, tmp_path):
    table = real_data / "oasis-tables" / "oasis_cross-sectional.csv"
    slabs = ["--images", real_data / "oasis1-slabs", "--aligned"]
    assert keras_ad("run", table, *slabs, "--out", tmp_path, *TINY).returncode == 0

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["people"] == {"CN": 72, "AD": 28}
    assert metrics["baselines"]["mmse"]["auc"]["mean"] == pytest.approx(0.967, abs=0.03)
    people = pd.concat(pd.read_csv(tmp_path / f) for f in ("predictions.csv", "excluded.csv"))
    assert people["subject"].nunique() == 416
    page = (tmp_path / "report.html").read_text()
    assert "six equal boxes" in page
    assert "provided by OASIS" in page
