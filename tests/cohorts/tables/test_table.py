import csv
import random

import pandas as pd
import pytest

from keras_ad.cohorts.tables.table import possible_headers, read_table, write_table
from keras_ad.errors import InputError

CLEAN = "subject,age,icv,home town\n007,71.5,1400000,Köln\n008,,1500000,Århus\n"
CELLS = {
    "subject": ["007", "008"],
    "age": ["71.5", ""],
    "icv": ["1400000", "1500000"],
    "home_town": ["Köln", "Århus"],
}


def cells_of(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, "subject").cells.fillna("").to_dict("list")


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("71.5", '"71,5"'),
    "all quoted": '"' + CLEAN.replace(",", '";"').replace("\n", '"\n"')[:-1],
    "thousands": CLEAN.replace("1400000", '"1,400,000"'),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title and gaps": "Our study, 2nd wave\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "case and spaces": CLEAN.replace("subject", "Subject ").replace(",", " , "),
    "n/a": CLEAN.replace(",,", ",N/A,"),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title that names a column": "Subject:,ageing\n" + CLEAN,
    "spaced thousands": CLEAN.replace("1400000", "1 400 000"),
    "R's write.table": '"subject" "age" "icv" "home.town"\n'
    '"1" "007" 71.5 1400000 "Köln"\n"2" "008" NA 1500000 "Århus"\n',
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, way):
    assert cells_of(tmp_path, SAVED_AS[way]) == CELLS


def test_a_number_that_reads_two_ways_is_not_guessed(tmp_path):
    assert cells_of(tmp_path, "subject;day\na;1,200\n")["day"] == ["1,200"]
    assert cells_of(tmp_path, "subject;day;cdr\na;1.200;0,5\n")["day"] == ["1200"]


def test_ids_and_free_text_are_not_read_as_numbers(tmp_path):
    cells = cells_of(tmp_path, "subject;cdr;visits\n1.001;0,5;1,2\n1.002;1;1,2,3\n")
    assert cells == {"subject": ["1.001", "1.002"], "cdr": ["0.5", "1"], "visits": ["1,2", "1,2,3"]}


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("title\nsubject\n\na\n")
    assert list(read_table(path, "subject").cells.index) == [f"{path}, row 4"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("subject,age\na,71,5\n", "t.csv", "row 2: more cells"),
        ("subject,mmse,cdr\na,29,0\nb,20,1\nc,2", "t.csv", "row 4: fewer cells"),
        ("subject,age,Age\na,1,2\n", "t.csv", "2 columns are called age"),
        ('subject,note\na,"open\nb,lost\n', "t.csv", "row 2: a quotation mark"),
        ('subject,note\na,"open\nb,"lost"\nc,x\n', "t.csv", "row 2: a quotation mark"),
        ('subject,age\na,"71"\nb,"7', "t.csv", "row 3: a quotation mark"),
        (b"PK\x03\x04cut short", "t.xlsx", "not a whole workbook"),
    ],
)
def test_a_broken_table_is_refused(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        cells_of(tmp_path, content, name)


def test_columns_are_named_as_they_are_asked_for(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('"","Subject.ID","M.F","MR.Delay"\n"1","a","F",0\n')
    assert any(header.issuperset(["subject_id", "m/f"]) for header in possible_headers(path))
    assert list(read_table(path, "m/f").cells) == ["subject_id", "m/f", "mr_delay"]


def test_faults_in_unwanted_columns_do_not_count(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('RID,note,NOTE,MMSE\n1,"5\'10" tall",x,29\n2,,,28\n')
    cells = read_table(path, "rid", only=["mmse", "absent"]).cells
    assert cells.to_dict("list") == {"rid": ["1", "2"], "mmse": ["29", "28"]}


@pytest.mark.parametrize(
    ("name", "content"), [("t.xlsx", b"PK\x03\x04cut"), ("t.csv", b""), ("t.csv", b'a,"b\n1,2\n')]
)
def test_a_damaged_table_in_a_folder_is_named_but_stops_nothing(tmp_path, capsys, name, content):
    (tmp_path / name).write_bytes(content)
    assert possible_headers(tmp_path / name) == []
    assert f"Skipped {tmp_path / name}" in capsys.readouterr().err


def test_an_accent_far_down_a_long_file_survives(tmp_path):
    for encoding in ("utf-8", "cp1252"):
        content = "subject,town\n" + "a,Lund\n" * 20_000 + "b,Köln\n"
        assert cells_of(tmp_path, content.encode(encoding))["town"][-1] == "Köln"


def test_no_text_can_run_as_a_formula_and_all_of_it_comes_back(tmp_path):
    generator = random.Random(0)
    notes = ["".join(generator.choices("=+-@'\",;x\né", k=6)).strip() + "x" for _ in range(300)]
    path = tmp_path / "t.csv"
    write_table(pd.DataFrame({"subject": "a", "=note": notes}), path)

    with path.open(newline="", encoding="utf-8") as file:
        written = [note for _, note in csv.reader(file)]
    assert not any(note.startswith(("=", "+", "-", "@")) for note in written)
    assert read_table(path, "subject").cells["=note"].to_list() == notes


def test_numbers_are_written_in_full_and_unguarded(tmp_path):
    path = tmp_path / "t.csv"
    write_table(pd.DataFrame({"a": [-4.0, 0.1 + 0.2, None], "b": ["-4", "x", None]}), path)
    assert path.read_text() == "a,b\n-4,-4\n0.30000000000000004,x\n,\n"
