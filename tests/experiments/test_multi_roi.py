from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import keras_ad
from keras_ad.files import read_json
from keras_ad.imaging.synthetic import write_cohort

FOLDER = Path(__file__).parents[2] / "experiments" / "multi_roi"
SCRIPTS = [f"multi_roi/{file.name}" for file in sorted(FOLDER.glob("[tfo]*.py"))]
# A lobe would show in its neighbours' boxes too.
PLANTED = "entorhinal_right"
TINY = """
regions.shape = [8, 8, 8]
people.per_class = 8
network = {width = 16, depth = 1, heads = 2, mlp_width = 32}
training = {epochs = 12, learning_rate = 0.003, precision = "float32"}
search = {factor = 20, refine = false}
"""


def two_cohorts(folder, per_class):
    """With atrophy at one site, and as many people with MCI as in the other classes."""
    people = 6 * per_class
    manifest = write_cohort(folder, people, space="mni", voxel_mm=4, atrophy_in=[PLANTED])
    rows = pd.read_csv(manifest, dtype={"cdr": float})
    rows.loc[4 * per_class :, "cdr"] = 0.5
    cohort = np.where(rows.index % 4 < 2, "synthetic", "second")
    rows.assign(cohort=cohort).to_csv(manifest, index=False)
    return manifest


def run_all(script, arguments, out):
    status, printed, said = script("multi_roi/all.py", *arguments)
    assert (status, "Left out" in said, "Without" in said) == (0, False, False), said
    for name in [f"table{number}" for number in range(1, 9)] + ["cohorts", "cost", "three_classes"]:
        assert "Scale smoke" in (out / f"{name}.tex").read_text()
        assert "nan" not in (out / f"{name}.csv").read_text()
    assert {file.stem for file in out.glob("*.pdf")} == {"figure3", "figure3b", "figure4"}
    page = (out / "report.html").read_text()
    assert page.count("<img") == 3
    assert "97.62 ± 1.21" in page
    assert "Synthetic data" in page
    assert "Synthetic data" in printed


def test_every_script_on_planted_atrophy(script, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    manifest, out = two_cohorts(tmp_path, per_class=8), tmp_path / "out"
    arguments = [manifest, "--out", out, "--scale", "smoke", "--config", tmp_path / "tiny.toml"]
    run_all(script, arguments, out)
    assert "Highest, by accuracy then AUC: Entorhinal right. " in (out / "table3b.md").read_text()

    chosen = pd.read_csv(out / "table3d.csv")
    full = next(out.glob("runs/full-*"))
    regions = read_json(full / "config.json")["settings"]["regions"]
    for fold, names in enumerate(regions["by_fold"] or [regions["names"]] * 2, start=1):
        assert names == (chosen["Region"] + "_" + chosen[f"Fold {fold}"]).str.lower().tolist()

    models = {file: file.stat().st_mtime_ns for file in out.glob("**/history.json")}
    for path in SCRIPTS:
        status, printed, said = script(path, *arguments)
        assert (status, "Runs to train: 0" in said, "Scale smoke" in printed) == (0, True, True)
    assert {file: file.stat().st_mtime_ns for file in out.glob("**/history.json")} == models

    explained = keras_ad.explain(full, shuffles=1)
    ranking = pd.read_csv(explained.page.with_name("features.csv"))
    assert ranking.iloc[:, :-1].equals(pd.read_csv(out / "table6.csv").iloc[:, :8])


@pytest.mark.smoke
def test_every_script_with_the_real_network(script, tmp_path):
    manifest, out = two_cohorts(tmp_path, per_class=6), tmp_path / "out"
    run_all(script, [manifest, "--out", out, "--scale", "smoke"], out)
    sizes = pd.read_csv(out / "cost.csv", index_col="Model")["With attention (G)"]
    assert sizes["Whole brain"] == pytest.approx(sizes["Full"], rel=1e-3)
