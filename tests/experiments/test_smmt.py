from pathlib import Path

import pandas as pd
import pytest

from keras_ad.imaging.synthetic import write_cohort

FOLDER = Path(__file__).parents[2] / "experiments" / "smmt"
SCRIPTS = [f"smmt/{file.name}" for file in sorted(FOLDER.glob("[tfmc]*.py"))]
TINY = "network = {width = 16, heads = 2, mlp_width = 16, cnn_widths = [4, 4, 4, 8]}"
# A run or two of each table.
ONLY = {
    "table3": ["3MT, 100%"],
    "table4": ["FusionNet"],
    "table6": ["3MT, 100%"],
    "figure5": ["3MT, 100%"],
    "figure7": ["ratio 1.0"],
    "missing": ["FusionNet"],
    "cdr": ["(leaks), by slice"],
}


@pytest.fixture
def arguments(tmp_path):
    manifest = write_cohort(tmp_path, people=10, space="mni", voxel_mm=8)
    return [manifest, "--out", tmp_path / "out", "--scale", "smoke"]


def only(texts):
    return [word for text in texts for word in ("--only", text)]


def run_all(script, arguments, out):
    status, _, said = script("smmt/all.py", *arguments)
    assert (status, "Left out" in said) == (0, False), said
    for number in range(2, 7):
        assert "Scale smoke" in (out / f"table{number}.tex").read_text()
    assert {f"figure{number}" for number in range(3, 8)} <= {f.stem for f in out.glob("*.pdf")}
    assert "97.05 / 112" in (out / "report.html").read_text()
    assert "With CDR (leaks)" in (out / "cdr_and_split.md").read_text()
    removed = pd.read_csv(out / "missing_modalities.csv")["Removed"].dropna()
    assert set(removed) == {"nothing", "categorical", "numerical", "image"}


def test_every_script(script, arguments, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    arguments += ["--config", tmp_path / "tiny.toml"]
    some = only(text for texts in ONLY.values() for text in texts)
    run_all(script, arguments + some, tmp_path / "out")
    for path in SCRIPTS:
        some = only(ONLY.get(Path(path).name.split("_")[0], []))
        status, printed, said = script(path, *arguments, *some)
        assert (status, "Runs to train: 0" in said, "Scale smoke" in printed) == (0, True, True)


def test_the_baselines_share_table_i_and_the_test_people(script, arguments, guessing):
    with guessing() as jobs:
        status, _, said = script("smmt/table4_diagnostic.py", *arguments, "--set", "seed=3")
    assert status == 0, said
    assert [job.settings.model for job in jobs] == [
        "smmt",
        "3mt",
        "addfformer",
        "fusionnet",
        "vgg16",
    ]
    for job in jobs:
        training = job.settings.training
        assert (training.optimizer, training.learning_rate, training.batch_size) == (
            "adam",
            1e-3,
            8,
        )
        assert (training.augment, training.schedule, job.settings.weights) == (
            False,
            "constant",
            None,
        )
        assert job.test.crop_rows.tolist() == jobs[0].test.crop_rows.tolist()
    addfformer = jobs[2].settings
    assert addfformer.network == type(addfformer)(model="addfformer").network


@pytest.mark.smoke
def test_every_script_with_the_real_networks(script, arguments, tmp_path):
    run_all(script, arguments, tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "table3.csv")
    assert table[["SMMT", "3MT", "ADDFformer", "FusionNet", "VGG16"]].count().tolist() == [5] * 5
