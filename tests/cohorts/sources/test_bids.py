from pathlib import Path

import pytest

from keras_ad.cohorts.manifest import read_exclusions, read_manifest
from keras_ad.errors import InputError
from keras_ad.settings.people import People
from keras_ad.workflows.manifest import manifest


@pytest.fixture
def convert(tmp_path):
    def convert(*images, tables=None, **settings):
        for name, text in (dict.fromkeys(images, "") | (tables or {})).items():
            path = tmp_path / "study" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(",", "\t"))
        out = manifest(tmp_path / "study", tmp_path / "m.csv", people=People(**settings))
        excluded = read_exclusions(out).set_index("scan")["reason"].to_dict()
        return read_manifest(out).set_index("scan"), excluded

    return convert


def t1w(subject, session="", entities=""):
    name = "_".join(filter(None, [subject, session, entities, "T1w.nii.gz"]))
    return str(Path(subject, session, "anat", name))


def test_one_t1w_for_each_participant(convert):
    participants = "participant_id,age,sex,hand\nsub-01,89+,female,R\n02,n/a,O,L\nsub-03,70,M,R\n"
    rows, excluded = convert(
        t1w("sub-01", entities="run-10"),
        t1w("sub-01", entities="run-2"),
        t1w("sub-02"),
        t1w("sub-04"),
        "sub-01/anat/sub-01_T2w.nii.gz",
        "sub-01/anat/sub-01_T1w.json",
        "derivatives/" + t1w("sub-03"),
        tables={"participants.tsv": participants},
    )
    assert list(rows.index) == ["sub-01", "sub-02", "sub-04"]
    assert rows.loc["sub-01", ["cohort", "age", "sex", "hand"]].to_list() == ["study", 89, "F", "R"]
    assert rows.loc["sub-01", "image"].endswith("run-2_T1w.nii.gz")
    assert rows.loc["sub-02", ["age", "sex"]].isna().all()
    assert excluded["sub-01/sub-01_run-10_T1w.nii.gz"].startswith("another run is used: ")
    assert excluded["sub-03"] == "no image"


def test_sessions_bring_their_own_scores_and_days(convert):
    sessions = "session_id,age,MMS,cdr_global\nses-M000,n/a,29,0\nses-M024,72,21,1\nses-M036,73,9,2"
    rows, excluded = convert(
        t1w("sub-01", "ses-M000"),
        t1w("sub-01", "ses-M024"),
        tables={
            "participants.tsv": "participant_id,age_bl,sex\nsub-01,70,M\n",
            "sub-01/sub-01_sessions.tsv": sessions,
        },
        visits="all",
    )
    assert rows[["day", "age", "sex", "mmse", "diagnosis"]].to_numpy().tolist() == [
        [0, 70, "M", 29, "CN"],
        [730, 72, "M", 21, "AD"],
    ]
    assert excluded == {"sub-01_ses-M036": "no image"}


def test_dates_outrank_session_names(convert):
    sessions = "session_id,acq_time\nses-pre,1920-01-01T09:00:00\nses-post,1920-02-01T08:00:00\n"
    rows, _ = convert(
        t1w("sub-01", "ses-pre"),
        t1w("sub-01", "ses-post"),
        tables={"sub-01/sub-01_sessions.tsv": sessions},
    )
    assert rows["day"].to_dict() == {"sub-01_ses-post": 31}


def test_images_alone_are_enough(convert):
    rows, _ = convert(t1w("sub-01", "ses-2"), t1w("sub-01", "ses-10"))
    assert list(rows.index) == ["sub-01_ses-10"]


def test_tables_alone_are_enough(convert):
    rows, _ = convert(tables={"participants.tsv": "participant_id,cdr\nsub-01,1\n"})
    assert rows["diagnosis"].to_dict() == {"sub-01": "AD"}


@pytest.mark.parametrize(
    ("participants", "message"),
    [
        ("participant_id,cdr_global\nsub-01,30\n", r"participants\.tsv, row 2, column cdr_global"),
        ("participant_id\nsub-01\nSUB-01\n", "row 3: sub-01 is a duplicate"),
        ("participant_id,age\nn/a,70\n", "row 2, column participant_id: empty"),
        ("name\nsub-01\n", "no column called participant_id"),
    ],
)
def test_a_bad_participants_table_is_refused(convert, participants, message):
    with pytest.raises(InputError, match=message):
        convert(t1w("sub-01"), tables={"participants.tsv": participants})


def test_a_really_damaged_table_is_refused(convert, real_data):
    damaged = (real_data / "oasis-tables" / "OASIS_BIDS.tsv").read_text()
    with pytest.raises(InputError) as raised:
        convert(tables={"participants.tsv": damaged})
    places = {text.split(", column")[0] for text in raised.value.problems if "be '30" in text}
    assert len(places) == 180
