import shutil

import pandas as pd
import pytest

from keras_ad import InputError
from keras_ad.jobs import Failure
from keras_ad.reports.results import score_table, titled
from keras_ad.studies.design import Choice, Paper, Scale, Variant, experiment
from keras_ad.studies.reproduce import reproduce

PAPER = Paper(
    "A paper", "As published.", {"split.folds": 3}, {"smoke": Scale("brief"), "paper": Scale("all")}
)
PLAIN, DEEP = Variant("Plain"), Variant("Deep <b>", {"network.depth": 9})
WITH_MRI = Variant("MRI", {"inputs": "mri"})


def table_of(number, *variants, wants=()):
    def make(study):
        yield titled(f"Table {number}. Scores", score_table(study.runs([*variants, *wants])))

    make.__name__ = f"table{number}"
    return experiment(variants, wants=wants)(make)


@pytest.fixture
def study(invented_people, tmp_path):
    invented_people(24).to_csv(tmp_path / "m.csv", index=False)

    def run(*experiments, scale="smoke", **options):
        return reproduce(
            PAPER, experiments, tmp_path / "m.csv", tmp_path / "out", scale=scale, **options
        )

    return run


def test_tables_share_runs_and_one_page_and_carry_their_scale(study, guessing, tmp_path, capsys):
    again = Variant("The same under another name", {"network.depth": 9})
    with guessing() as jobs:
        study(table_of(2, PLAIN, DEEP), table_of(3, again))
        assert len(jobs) == 2 * 3
        made = study(table_of(1, DEEP))
        assert len(jobs) == 2 * 3
    assert "Runs to train: 2. Expect about" in capsys.readouterr().err

    out, page = tmp_path / "out", made.page.read_text()
    assert page.index("Table 1.") < page.index("Table 2.") < page.index("Table 3.")
    assert "Deep &lt;b&gt;" in page
    for file in ("report.html", "table1.csv", "table1.md", "table1.tex"):
        assert "Scale smoke: brief." in (out / file).read_text()
    saved = {file.read_text() for file in out.glob("**/splits.csv")}
    assert len(saved) == 1


def test_after_a_kill_only_the_missing_folds_are_trained(study, guessing):
    def killed_at_the_last(job):
        if job.number == 3 and job.settings.network.depth == 9:
            raise KeyboardInterrupt
        return 0.5

    with guessing(killed_at_the_last), pytest.raises(KeyboardInterrupt):
        study(table_of(1, PLAIN, DEEP))
    with guessing() as jobs:
        assert len(study(table_of(1, PLAIN, DEEP)).exhibits) == 1
    assert [job.number for job in jobs] == [3]


def test_a_failed_fold_costs_only_the_tables_that_need_it(study, guessing):
    with guessing(lambda job: Failure("Too deep.") if job.settings.network.depth == 9 else 0.5):
        made = study(table_of(1, PLAIN), table_of(2, DEEP))
    assert [exhibit.name for exhibit in made.exhibits] == ["table1"]
    assert "Too deep." in made.failures[0]
    assert "table2 Not made" in made.failures[-1]


def test_what_the_data_do_not_allow_is_named(study, guessing, tmp_path):
    with pytest.raises(InputError, match="has no images"):
        study(table_of(1, WITH_MRI))
    assert not (tmp_path / "out").exists()
    with guessing():
        made = study(table_of(1, WITH_MRI), table_of(2, PLAIN, wants=[WITH_MRI]))
    assert ["has no images" in line for line in made.left_out] == [True, True]
    assert made.page.read_text().count("sees only MRI") == 2


def test_only_leaves_out_optional_runs_but_no_finished_table_and_no_choice(study, guessing):
    chosen = Variant("Chosen", choice=Choice([PLAIN], lambda runs: {"network.width": 8}))
    wide = Variant("Wide", {"network.width": 256})
    tables = [table_of(1, wants=[wide]), table_of(2, chosen, wants=[PLAIN, DEEP])]
    with guessing() as jobs:
        study(tables[0])
        made = study(*tables, only=["deep"])
    assert [job.settings.network.width for job in jobs[::3]] == [256, 128, 128, 8]
    assert "Table 1. Scores" in made.page.read_text()
    with pytest.raises(InputError, match="--only shallow is in no optional run's title"):
        study(*tables, only=["shallow"])


def test_a_column_that_only_a_baseline_sees_may_not_change(study, guessing, tmp_path):
    with guessing():
        study(table_of(1, PLAIN), changes={"features.clinical": ["age"]})
    pd.read_csv(tmp_path / "m.csv", dtype=str).assign(mmse=9).to_csv(
        tmp_path / "m.csv", index=False
    )
    with pytest.raises(InputError, match="their values or their images were different"):
        study(table_of(1, PLAIN), changes={"features.clinical": ["age"]})


def test_a_choice_follows_its_runs_and_only_on_their_folds(study, guessing):
    deepest = Choice(
        [PLAIN, DEEP], lambda runs: {"network.width": 4 * runs[1].config.settings.network.depth}
    )
    with guessing() as jobs:
        study(table_of(1, Variant("Chosen", choice=deepest)))
        assert [job.settings.network.width for job in jobs] == [128] * 6 + [36] * 3
        with pytest.raises(ValueError, match="tested on people who made its choice"):
            study(table_of(2, Variant("Reshuffled", {"seed": 1}, choice=deepest)))


def test_other_results_and_a_users_files_are_left_alone(study, guessing, tmp_path):
    with guessing():
        study(table_of(1, PLAIN))
    with pytest.raises(InputError, match="at scale smoke, not A paper at scale paper"):
        study(table_of(1, PLAIN), scale="paper")
    with pytest.raises(InputError, match="seed was 0, not 1"):
        study(table_of(1, PLAIN), changes={"seed": 1})
    pd.read_csv(tmp_path / "m.csv", dtype=str).assign(age=70).to_csv(
        tmp_path / "m.csv", index=False
    )
    with pytest.raises(InputError, match="their values or their images were different"):
        study(table_of(1, PLAIN))

    shutil.rmtree(tmp_path / "out")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "table1.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        study(table_of(1, PLAIN))
