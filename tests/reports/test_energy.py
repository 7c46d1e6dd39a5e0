"""Energy from the folds' files to metrics.json, the page, the table and the figure."""

import shutil

import pytest

from keras_ad import train
from keras_ad.errors import InputError
from keras_ad.files import write_json
from keras_ad.reports.energy import energy_figure, energy_table
from keras_ad.reports.run_page import write_run_page
from keras_ad.reports.scores import as_text
from keras_ad.runs.energy import FoldEnergy, energy_summary
from keras_ad.runs.finished import FinishedRun


def record(fold, cpu, epochs, source="measured"):
    energy = FoldEnergy(
        sources={"cpu": source, "gpu": "no GPU", "ram": "estimated"},
        methods=dict.fromkeys(["cpu", "gpu", "ram"], "invented"),
        kwh={"cpu": cpu, "gpu": 0, "ram": 1},
        first_stage=[],
        epochs=[{"cpu": kwh, "gpu": 0, "ram": 0.001} for kwh in epochs],
    )
    write_json(fold.energy, energy.model_dump())


@pytest.fixture(scope="module")
def unmetered(tmp_path_factory, invented_people, tiny, guessing):
    folder = tmp_path_factory.mktemp("energy")
    invented_people(30).to_csv(folder / "people.csv", index=False)
    with guessing():
        trained = train(folder / "people.csv", folder / "run", settings=tiny())
    assert "energy is not known: none was recorded" in as_text(trained.metrics)
    assert "energy is not known" in trained.report.read_text()
    return folder


@pytest.fixture
def copy(unmetered, tmp_path):
    return lambda name: FinishedRun.read(shutil.copytree(unmetered / "run", tmp_path / name))


def test_the_table_and_the_figure_compare_runs(copy):
    runs = {"Dense": copy("dense"), "Sparse": copy("sparse")}
    record(runs["Dense"].folds[1], 4, [0.001, 0.005])
    record(runs["Dense"].folds[2], 4, [0.003])
    for fold in runs["Sparse"].folds.values():
        record(fold, 2, [0.001], "estimated")
    table = energy_table(runs, 0.5)
    assert [list(row.values()) for row in table.rows] == [
        ["CPU", "8 kWh (measured)", "4 kWh (estimated)", "50.0"],
        ["GPU", "no GPU", "no GPU", "n/a"],
        ["RAM", "2 kWh (estimated)", "2 kWh (estimated)", "0.0"],
        ["Total", "10 kWh (partly measured)", "6 kWh (estimated)", "40.0"],
        ["CO2", "5 kg (estimated)", "3 kg (estimated)", "40.0"],
    ]
    assert "Dense: 2 folds, 3 epochs" in table.note and "0.5 kg/kWh" in table.note
    dense, _ = energy_figure(runs).figure.axes[0].lines
    assert dense.get_xydata().ravel() == pytest.approx([1, 3, 2, 6])


def test_the_energy_of_some_folds_is_not_shown_as_the_runs(copy):
    run = copy("resumed")
    record(run.folds[2], 4, [0.001])
    assert set(energy_summary(run.folds, 0.5)) == {"unknown", "partial"}
    write_run_page(run)
    page = run.folder.report.read_text()
    assert "not known: in fold 1, none was recorded" in page and "Only the other folds" in page
    with pytest.raises(InputError, match="Old is not known: in fold 1, none was recorded"):
        energy_table({"Old": run}, 0.5)
    run.folds[1].energy.write_text("{")
    with pytest.raises(InputError, match="cannot be read"):
        energy_figure({"Old": run})


def test_another_intensity_trains_nothing(copy, unmetered, tiny, guessing):
    run = copy("run")
    for fold in run.folds.values():
        record(fold, 4, [0.001])
    with guessing() as jobs:
        settings = tiny(energy__carbon_intensity=0.1)
        trained = train(unmetered / "people.csv", run.folder.path, settings=settings)
    assert not jobs
    assert trained.metrics["energy"]["co2_kg"] == pytest.approx(1)
    assert "CO2: 1000 g (estimated) at 0.1 kg/kWh." in as_text(trained.metrics)
    assert "1000 g (estimated)" in trained.report.read_text()
