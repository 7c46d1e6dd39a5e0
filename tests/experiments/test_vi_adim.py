from pathlib import Path

import pandas as pd
import pytest

from keras_ad.imaging.synthetic import write_cohort

FOLDER = Path(__file__).parents[2] / "experiments" / "vi_adim"
SCRIPTS = [f"vi_adim/{file.name}" for file in sorted(FOLDER.glob("[tf]*.py"))]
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


def only(texts):
    return [word for text in texts for word in ("--only", text)]


def run_all(script, arguments, out):
    status, _, said = script("vi_adim/all.py", *arguments)
    assert (status, "Left out" in said) == (0, False), said
    for number in range(2, 8):
        assert "Scale smoke" in (out / f"table{number}.tex").read_text()
        assert "leaks" in (out / f"table{number}.md").read_text() or "--only" in arguments
    assert {"figure4", "figure5", "figure6"} <= {file.stem for file in out.glob("*.pdf")}
    assert "99.640 ± 0.163" in (out / "report.html").read_text()
    return pd.read_csv(out / "table7.csv").dropna(subset="Weights")


def test_every_script(script, arguments, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    arguments += ["--config", tmp_path / "tiny.toml"]
    some = only([text for texts in ONLY.values() for text in texts] + ["8:1:1"])
    networks = run_all(script, arguments + some, tmp_path / "out")
    assert networks[["Model", "Split"]].to_numpy().tolist() == [
        ["RegNet", "by person"],
        ["Vi-ADiM", "by slice (leaks)"],
        ["Vi-ADiM", "by person"],
    ]
    for path in SCRIPTS:
        some = only(ONLY.get(Path(path).name.split("_")[0], []))
        status, printed, said = script(path, *arguments, *some)
        assert (status, "Runs to train: 0" in said, "Scale smoke" in printed) == (0, True, True)


@pytest.mark.smoke
def test_every_script_with_the_real_networks(script, arguments, tmp_path):
    networks = run_all(script, arguments, tmp_path / "out")
    assert networks["Model"].value_counts().tolist() == [2] * 21
    assert networks.dropna(subset="Paper: accuracy")["Model"].nunique() == 21
