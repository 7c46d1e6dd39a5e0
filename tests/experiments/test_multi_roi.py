import numpy as np
import pandas as pd
import pytest
from paper_scripts import run_all, run_each_again

import keras_ad
from keras_ad.files import read_json
from keras_ad.imaging.synthetic import write_cohort

# A lobe would show in its neighbours' boxes too.
PLANTED = "entorhinal_right"
TINY = """
regions.shape = [8, 8, 8]
people.per_class = 8
network = {width = 16, depth = 1, heads = 2, mlp_width = 32}
training = {epochs = 12}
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


def check_all(script, arguments, out):
    printed, said = run_all(script, "multi_roi", arguments, out, range(1, 9))
    assert "Without" not in said
    for name in [f"table{number}" for number in range(1, 9)] + ["cohorts", "cost", "three_classes"]:
        assert "Scale smoke" in (out / f"{name}.tex").read_text()
        assert "nan" not in (out / f"{name}.csv").read_text()
    assert {file.stem for file in out.glob("*.pdf")} == {"figure3", "figure3b", "figure4"}
    page = (out / "report.html").read_text()
    assert page.count("<img") == 3
    assert "97.62 ± 1.21" in page
    assert "Synthetic data" in page
    assert "Synthetic data" in printed


def is_measured_or_explained(job):
    run = job.folder.path.parent.name
    return run.startswith("full") or (job.number == 1 and run.startswith(("mri", "tab", "whole")))


def test_every_script_on_planted_atrophy(script, quickly, tmp_path):
    quickly(with_network=is_measured_or_explained)
    (tmp_path / "tiny.toml").write_text(TINY)
    manifest, out = two_cohorts(tmp_path, per_class=8), tmp_path / "out"
    arguments = [manifest, "--out", out, "--scale", "smoke", "--config", tmp_path / "tiny.toml"]
    check_all(script, arguments, out)
    assert "Highest, by accuracy then AUC: Entorhinal right. " in (out / "table3b.md").read_text()

    chosen = pd.read_csv(out / "table3d.csv")
    full = next(out.glob("runs/full-*"))
    regions = read_json(full / "config.json")["settings"]["regions"]
    for fold, names in enumerate(regions["by_fold"] or [regions["names"]] * 2, start=1):
        assert names == (chosen["Region"] + "_" + chosen[f"Fold {fold}"]).str.lower().tolist()

    models = {file: file.stat().st_mtime_ns for file in out.glob("**/history.json")}
    run_each_again(script, "multi_roi", arguments)
    assert {file: file.stat().st_mtime_ns for file in out.glob("**/history.json")} == models

    explained = keras_ad.explain(full, shuffles=1)
    ranking = pd.read_csv(explained.page.with_name("features.csv"))
    assert ranking.iloc[:, :-1].equals(pd.read_csv(out / "table6.csv").iloc[:, :8])


@pytest.mark.smoke
def test_every_script_with_the_real_network(script, tmp_path):
    manifest, out = two_cohorts(tmp_path, per_class=6), tmp_path / "out"
    check_all(script, [manifest, "--out", out, "--scale", "smoke"], out)
    sizes = pd.read_csv(out / "cost.csv", index_col="Model")["With attention (G)"]
    assert sizes["Whole brain"] == pytest.approx(sizes["Full"], rel=1e-3)
