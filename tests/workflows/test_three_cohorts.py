import json

import pandas as pd
import pytest
from invented import adni, aibl, oasis3

from keras_ad import run
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.imaging.synthetic import write_cohort


@pytest.mark.parametrize("in_full", [False, pytest.param(True, marks=pytest.mark.smoke)])
def test_three_downloads_become_one_report(in_full, quickly, tiny, tmp_path):
    if not in_full:
        quickly()
    options = {} if in_full else {"space": "mni", "voxel_mm": 8}
    heads = read_manifest(write_cohort(tmp_path / "heads", people=15, **options))
    # The same numbers in each cohort, as ADNI and AIBL have them.
    people = heads.assign(number=9001 + heads.index % 5, age=heads["age"].round())
    for start, cohort in zip((0, 5, 10), (adni, aibl, oasis3), strict=True):
        cohort.write_download(tmp_path / "downloads" / str(start), people[start : start + 5])

    settings = tiny(people__per_class=2, preprocess__size="reduced", training__epochs=1)
    trained = run(tmp_path / "downloads", tmp_path / "run", settings=settings)

    assert trained.failures == []
    config = json.loads((tmp_path / "run" / "config.json").read_text())
    assert config["cohorts"] == {name: {"CN": 2, "AD": 2} for name in ("ADNI", "AIBL", "OASIS-3")}
    assert [len(columns) for columns in config["features"].values()] == [3, 12]
    assert "The volumes are from keras-ad 1 (reduced)." in config["notes"]
    assert len(list((tmp_path / "run" / "preprocessed" / "scans").iterdir())) == 12
    tables = [pd.read_csv(tmp_path / "run" / name) for name in ("predictions.csv", "excluded.csv")]
    assert pd.concat(tables)["subject"].nunique() == 15
    assert "provided by OASIS" in trained.report.read_text()
