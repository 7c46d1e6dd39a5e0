"""ADNI and AIBL together, with the same RIDs."""

import shutil

import pandas as pd
import pytest
from invented import adni, aibl
from invented.ida import read, values, write_tables

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.workflows.manifest import manifest

EXPECTED = [
    ["901_S_0001", "F", 29, "CN"],
    ["902_S_0002", "M", 20, "AD"],
    ["AIBL_1", "M", 15, "AD"],
    ["AIBL_2", "F", 26, "MCI"],
]
COLUMNS = ["subject", "sex", "mmse", "diagnosis"]


@pytest.fixture
def both(tmp_path):
    people = pd.DataFrame({"number": [1, 2], "age": 70, "image": None})
    folder = tmp_path / "download"
    adni.write_download(folder, people.assign(sex=["F", "M"], mmse=[29, 20], cdr=[0, 1]))
    aibl.write_download(folder, people.assign(sex=["M", "F"], mmse=[15, 26], cdr=[2, 0.5]))
    return folder


def test_one_command_gives_both_cohorts_and_accounts_for_every_image(both, tmp_path):
    out = manifest(both, tmp_path / "m.csv")
    rows = read_manifest(out)
    assert rows[COLUMNS].to_numpy().tolist() == EXPECTED
    assert rows["age"].to_list() == pytest.approx([70] * 4, abs=0.1)
    assert len(rows) + len(read_exclusions(out)) == 2 * 3 + 2 * 2


def test_nameless_tables_in_one_folder_do_not_mix(both):
    for number, table in enumerate(sorted(both.glob("*/*.csv"))):
        table.rename(both / f"{number}.csv")
    assert values(read(both), *COLUMNS) == EXPECTED


def test_tables_saved_by_a_german_spreadsheet_give_the_same(both):
    for table in both.glob("*/*.csv"):
        pd.read_csv(table).to_csv(table, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert values(read(both), *COLUMNS) == EXPECTED


def test_a_table_that_could_be_either_studys_goes_with_its_neighbours_or_is_refused(both):
    next(both.glob("*/aibl_apoeres*")).unlink()
    text = "RID,APGEN1,APGEN2\n1,2,2"
    write_tables(both / "Data_extract_3.3.0", genes=text)
    assert values(read(both), "apoe") == ["3/4", "3/3", "2/2", None]
    write_tables(both, genes=text)
    with pytest.raises(InputError, match=r"genes\.csv: could be ADNI's table or AIBL's"):
        read(both)


def test_one_list_can_serve_both_studies(both):
    shutil.rmtree(both / "ADNI")
    shutil.rmtree(both / "AIBL")
    next(both.glob("*/MPRAGEMETA*")).unlink()
    write_tables(
        both,
        collection="""Image Data ID,Subject,Description,Acq Date
            I5,901_S_0001,MPRAGE,3/29/2012
            I6,1,MPRAGE,4/02/2008""",
    )
    assert values(read(both), "subject", "image_id", "mmse") == [
        ["901_S_0001", "I5", 29],
        ["AIBL_1", "I6", 15],
    ]


def test_a_table_of_no_use_is_still_recognised(both, tmp_path):
    write_tables(tmp_path, ADAS="PHASE,RID,VISCODE,TOTSCORE\nADNI1,1,bl,9")
    notes = read(both, tmp_path / "ADAS.csv").notes
    assert "ADNI: not needed, or replaced by a later download: ADAS.csv." in notes


def test_a_manifest_that_keeps_adnis_columns_stays_a_manifest(tmp_path):
    write_tables(tmp_path, mine="subject,RID,VISCODE,diagnosis,image_id,day\na,1,bl,AD,I5,0")
    assert values(read(tmp_path / "mine.csv"), "subject", "cohort") == [["a", "unnamed"]]


def test_the_user_learns_that_adnis_tables_do_not_reach_clinicas_sessions(both):
    assert not any("not joined" in note for note in read(both).notes)
    (both / "participants.tsv").write_text("participant_id\tsex\nsub-ADNI901S0001\tF\n")
    assert any(note.startswith("ADNI is there both as BIDS") for note in read(both).notes)
