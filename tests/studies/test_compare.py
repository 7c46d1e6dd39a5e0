import pandas as pd
import pytest
from scipy import stats

from keras_ad import InputError, load_settings, report, train
from keras_ad.files import read_json

ODD = "a_$b|<i>&"


@pytest.fixture(scope="module")
def runs(tmp_path_factory, invented_people, guessing):
    """Real run folders whose folds guess at random, with classes that are hard to write."""
    folder = tmp_path_factory.mktemp("runs")
    rows = invented_people(30)
    rows.assign(test=rows["cdr"].map({0: "+", 1: "1"})).to_csv(folder / "m.csv", index=False)
    with guessing():
        for name, seed in {"first": 0, ODD: 0, "reshuffled": 1}.items():
            changes = {"people.label_from": "test", "split.folds": 5, "seed": seed}
            train(folder / "m.csv", folder / name, settings=load_settings(changes=changes))
    return folder


def test_only_runs_on_the_same_folds_are_tested(runs, tmp_path):
    written = report([runs / "first", runs / ODD, runs / "reshuffled"], tmp_path)
    tests = pd.read_csv(tmp_path / "paired_tests.csv")
    assert tests["Comparison"].to_list() == [f"first minus {ODD}"] * 2
    aucs = [read_json(runs / n / "metrics.json")["model"]["auc"]["folds"] for n in ("first", ODD)]
    assert tests.at[0, "p"] == pytest.approx(stats.ttest_rel(*aucs).pvalue, abs=5e-4)
    assert "No paired test of first and reshuffled" in written.page.read_text()
    assert {"MMSE alone", "MMSE alone (reshuffled)"} < {r["Run"] for r in written.tables[0].rows}

    assert "a_$b|&lt;i&gt;&amp;" in written.page.read_text()
    assert r"| a\_\$b\|\<i\>\& |" in (tmp_path / "scores.md").read_text()
    assert r"a\_\$b$|$$<$i$>$\& & " in (tmp_path / "scores.tex").read_text()
    assert (tmp_path / "roc.pdf").read_bytes().startswith(b"%PDF")

    report([runs / "first", runs / "reshuffled"], tmp_path)
    assert not (tmp_path / "paired_tests.csv").exists()


def test_every_folder_that_is_no_run_is_named(runs):
    with pytest.raises(InputError, match=r"(?s)absent: not a finished run.*m\.csv: not a"):
        report([runs / "first", runs / "absent", runs / "m.csv"])


def test_a_users_files_are_not_overwritten(runs, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        report(runs / "first", tmp_path)
