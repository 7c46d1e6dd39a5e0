import os

import pytest

from keras_ad.errors import InputError
from keras_ad.files import atomic, claimed, write_text


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic(path) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_claim_removes_only_the_drafts_of_dead_processes_in_its_own_folder(tmp_path):
    dead = ".draft-999999999-model.keras"
    kept = [f".draft-{os.getpid()}-a.csv", ".2020.notes", "other/.lock", f"other/fold-1/{dead}"]
    for name in (dead, f"fold-1/{dead}", *kept):
        write_text(tmp_path / name, "")
    with claimed(tmp_path):
        left = {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("*") if file.is_file()}
    assert left == {".lock", *kept}


@pytest.mark.parametrize(("file", "stays"), [("config.json", False), ("fold-1/model.keras", True)])
def test_bad_input_removes_a_new_folder_unless_work_was_done(tmp_path, file, stays):
    with pytest.raises(InputError), claimed(tmp_path / "out"):
        write_text(tmp_path / "out" / file, "")
        raise InputError("Bad.")
    assert (tmp_path / "out").exists() == stays
