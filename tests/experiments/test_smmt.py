from itertools import chain

import pandas as pd
import pytest
from paper_scripts import only, run_all, run_each_again

from keras_ad.imaging.synthetic import write_cohort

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


def check_all(script, arguments, out):
    run_all(script, "smmt", arguments, out, range(2, 7))
    assert {f"figure{number}" for number in range(3, 8)} <= {f.stem for f in out.glob("*.pdf")}
    assert "97.05 / 112" in (out / "report.html").read_text()
    assert "With CDR (leaks)" in (out / "cdr_and_split.md").read_text()
    removed = pd.read_csv(out / "missing_modalities.csv")["Removed"].dropna()
    assert set(removed) == {"nothing", "categorical", "numerical", "image"}


def has_its_energy_shown(job):
    return job.folder.path.parent.name.startswith(("smmt", "3mt"))


def test_every_script(script, arguments, quickly, tmp_path):
    quickly(with_network=lambda job: job.settings.model == "fusionnet", train=has_its_energy_shown)
    (tmp_path / "tiny.toml").write_text(TINY)
    arguments += ["--config", tmp_path / "tiny.toml"]
    some = only(*chain(*ONLY.values()))
    check_all(script, arguments + some, tmp_path / "out")
    run_each_again(script, "smmt", arguments, ONLY)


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
    check_all(script, arguments, tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "table3.csv")
    assert table[["SMMT", "3MT", "ADDFformer", "FusionNet", "VGG16"]].count().tolist() == [5] * 5
