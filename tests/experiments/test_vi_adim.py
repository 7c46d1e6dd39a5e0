from itertools import chain

import pandas as pd
import pytest
from paper_scripts import only, run_all, run_each_again

from keras_ad.imaging.synthetic import write_cohort

TINY = "network = {width = 16, heads = 2, mlp_width = 32, patch = 16}"
# A run or two of each table.
ONLY = {
    "table2": ["not augmented, by person"],
    "table3": ["8 blocks, by slice"],
    "table4": ["4 blocks, by person"],
    "table7": ["regnet, by person", "Vi-ADiM, by"],
}


@pytest.fixture
def arguments(tmp_path):
    manifest = write_cohort(tmp_path, people=10, space="mni", voxel_mm=4)
    pd.read_csv(manifest).assign(cdr=[0, 0.5, 1] * 3 + [0]).to_csv(manifest, index=False)
    return [manifest, "--out", tmp_path / "out", "--scale", "smoke"]


def check_all(script, arguments, out):
    run_all(script, "vi_adim", arguments, out, range(2, 8))
    for number in range(2, 8):
        assert "leaks" in (out / f"table{number}.md").read_text() or "--only" in arguments
    assert {"figure4", "figure5", "figure6"} <= {file.stem for file in out.glob("*.pdf")}
    assert "99.640 ± 0.163" in (out / "report.html").read_text()
    return pd.read_csv(out / "table7.csv").dropna(subset="Weights")


def test_every_script(script, arguments, quickly, tmp_path):
    quickly(with_network=lambda job: job.settings.first_stage.depth or not job.settings.kind.is_vit)
    (tmp_path / "tiny.toml").write_text(TINY)
    arguments += ["--config", tmp_path / "tiny.toml"]
    some = only(*chain(*ONLY.values()), "8:1:1")
    networks = check_all(script, arguments + some, tmp_path / "out")
    assert networks[["Model", "Split"]].to_numpy().tolist() == [
        ["RegNet", "by person"],
        ["Vi-ADiM", "by slice (leaks)"],
        ["Vi-ADiM", "by person"],
    ]
    run_each_again(script, "vi_adim", arguments, ONLY)


@pytest.mark.smoke
def test_every_script_with_the_real_networks(script, arguments, tmp_path):
    networks = check_all(script, arguments, tmp_path / "out")
    assert networks["Model"].value_counts().tolist() == [2] * 21
    assert networks.dropna(subset="Paper: accuracy")["Model"].nunique() == 21
