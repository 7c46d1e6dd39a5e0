import pandas as pd
import pytest
from invented.folded_heads import disguised, head, people, rows_of

from keras_ad import load_settings, train
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.data.crops import CropStore
from keras_ad.data.likeness import no_pairs
from keras_ad.data.plan import plan_run, prepare_run
from keras_ad.errors import InputError
from keras_ad.runs.finished import FinishedRun
from keras_ad.workflows.restoring import restored_plan

ON_SLICES = {"model": "vi-adim", "slices": {"size": 16, "count": 2}, "people.task": "ad-vs-cn"}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """q2 is a disguised copy of p2, and r3 an exact one of p3."""
    folder = tmp_path_factory.mktemp("cohort")
    rows = rows_of(folder, people(10) | {"q2": disguised(head(2)), "r3": head(3)})
    rows.assign(age=range(60, 72)).to_csv(folder / "m.csv", index=False)
    return folder / "m.csv"


@pytest.fixture(scope="module")
def store(manifest):
    return CropStore(manifest.parent, 1)


def roles(plan):
    return plan.splits.pivot(index="fold", columns="subject", values="role")


def test_one_head_stays_on_one_side_and_the_notes_say_so(manifest, store, tiny):
    plan = prepare_run(read_manifest(manifest), tiny(split__repeats=4), store)
    assert plan.alike[["subject_a", "subject_b"]].to_numpy().tolist() == [
        ["p3", "r3"],
        ["p2", "q2"],
    ]
    assert roles(plan)["p2"].equals(roles(plan)["q2"])
    assert roles(plan)["p3"].equals(roles(plan)["r3"])
    assert [note for note in plan.notes if "one side" in note] == [
        "p2 and q2 show the same head, and are kept on one side of every split.",
        "p3 and r3 have the same image, and are kept on one side of every split.",
    ]


def test_a_network_that_sees_other_images_gets_the_same_folds(manifest, store, tiny, tmp_path):
    rows = read_manifest(manifest)
    rows["image_affine"] = rows_of(tmp_path, people(12))["image"]
    flat = load_settings(changes=ON_SLICES).model_copy(update={"split": tiny().split})
    assert prepare_run(rows, flat, store).splits.equals(prepare_run(rows, tiny(), store).splits)


def test_without_duplicates_the_images_have_no_say_in_the_folds(manifest, store, tiny):
    rows = read_manifest(manifest)[:10]
    plan = prepare_run(rows, tiny(), store)
    assert plan.alike.empty
    assert plan.splits.equals(plan_run(rows, tiny()).splits)


@pytest.mark.parametrize("by", ["subject", "slice"])
def test_the_copy_of_someone_whom_a_search_saw_is_never_tested(manifest, store, by):
    split = {"by": by, "folds": 2, "never_test": ["q2"]}
    settings = load_settings(changes=ON_SLICES | {"split": split})
    plan = prepare_run(read_manifest(manifest), settings, store)
    tested = plan.splits.loc[plan.splits["role"] == "test", "subject"]
    assert set(plan.splits["subject"]) - set(tested) == {"p2", "q2"}


def test_a_run_that_parted_one_head_still_opens(manifest, store, tiny, guessing, tmp_path):
    settings = tiny(split__repeats=2)
    with guessing(), pytest.MonkeyPatch.context() as unaware:
        unaware.setattr(CropStore, "alike", lambda *_: no_pairs())
        train(manifest, tmp_path, settings=settings, jobs=1)
    run = FinishedRun.read(tmp_path)
    plan = restored_plan(run, None, store)
    assert not roles(plan)["p2"].equals(roles(plan)["q2"])
    assert plan.splits.equals(pd.read_csv(run.folder.splits))
    assert "q2" in set(plan.alike["subject_b"])
    run.folder.metrics.unlink()
    with guessing(), pytest.raises(InputError, match="holds another run"):
        train(manifest, tmp_path, settings=settings, jobs=1)
