import runpy
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "experiments" / "multi_roi"


def test_cross_validation_balances_the_classes_and_says_its_scale(
    invented_people, tmp_path, monkeypatch, capsys
):
    invented_people(18).to_csv(tmp_path / "m.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["script", "m.csv", "--out", "run", "--scale", "smoke"])
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(SCRIPTS / "cross_validation.py"))
    assert ended.value.code == 0
    assert capsys.readouterr().out.startswith("Scale: smoke.\nMeans over folds; 6 CN, 6 AD.")
