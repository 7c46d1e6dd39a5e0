import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.manifest import read_exclusions, read_manifest, write_exclusions
from keras_ad.errors import InputError
from keras_ad.files import read_json
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.imaging.template import template
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.workflows.preprocess import preprocess, preprocessing_seconds
from keras_ad.workflows.train import train

REDUCED = Preprocessing(size="reduced")
ESCAPING = "../../é one"
SCRIPT = """
import sys
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.workflows.preprocess import preprocess
preprocess("m.csv", "out", settings=Preprocessing(size="reduced"), jobs=2)
print(*{"torch", "SimpleITK", "picsl_greedy", "tensorflow"} & set(sys.modules), end="")
"""


def write_rows(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "m.csv", index=False)
    return folder / "m.csv"


def save_noise(path, shape=(8, 9, 10), seed=0):
    nib.Nifti1Image(np.random.default_rng(seed).random(shape), np.eye(4)).to_filename(path)
    return path.name


def rows_of(manifest):
    return read_manifest(manifest).set_index("subject")


def stamps(out):
    return {file: file.stat().st_mtime_ns for file in out.glob("scans/*/*")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A healthy head, a wasted one and all that can go wrong, preprocessed by a fresh process."""
    folder = tmp_path_factory.mktemp("a cohort")
    healthy, wasted = read_manifest(write_cohort(folder / "heads", people=2))["image"]
    (folder / "cut.nii.gz").write_bytes(Path(healthy).read_bytes()[:5000])
    head = nib.load(healthy)
    nib.Nifti1Image(head.dataobj[:, ::-1], head.affine).to_filename(folder / "flipped.nii")
    manifest = write_rows(
        folder,
        subject=[ESCAPING, "wasted", "cut", "gone", "flipped", "no image"],
        image=[healthy, wasted, "cut.nii.gz", "gone.nii", "flipped.nii", None],
        note=list("abcdef"),
    )
    write_exclusions(pd.DataFrame({"subject": ["x"], "scan": "x", "reason": "young"}), manifest)
    run = subprocess.run([sys.executable, "-c", SCRIPT], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    (folder / "said.txt").write_text(run.stdout + run.stderr)
    return folder


def test_a_bad_scan_costs_only_itself(folder):
    rows = rows_of(folder / "out" / "manifest.csv")
    assert rows["qc"].fillna("").tolist() == ["pass", "pass", "fail", "fail", "fail", ""]
    assert rows["note"].tolist() == list("abcdef")
    assert "cut.nii.gz is truncated" in rows.at["cut", "qc_reason"]
    assert "gone.nii is missing" in rows.at["gone", "qc_reason"]
    assert read_exclusions(folder / "out" / "manifest.csv")["reason"].tolist() == ["young"]
    assert (folder / "out" / "qc.html").read_text().count("data:image/jpeg") == 3
    assert read_json(folder / "out" / "preprocess.json")["format_version"] == 1


def test_the_files_and_volumes_are_those_promised(folder):
    rows = rows_of(folder / "out" / "manifest.csv")
    healthy, wasted = rows.loc[ESCAPING], rows.loc["wasted"]
    assert healthy["space"] == "mni"
    assert Path(healthy["image"]).parents[1] == folder / "out" / "scans"
    for column in ("image", "image_affine"):
        voxels = nib.load(healthy[column]).get_fdata()
        assert (voxels.shape, voxels.min(), voxels.max()) == ((182, 218, 182), 0, 1)
    labels = nib.load(healthy["labels"])
    np.testing.assert_allclose(labels.affine, nib.load(healthy["original_image"]).affine)
    assert healthy["hippocampus_left"] == (labels.get_fdata() == 17).sum() * 8
    healthy, wasted = (row[list(VOLUMES)] / row["icv"] for row in (healthy, wasted))
    assert wasted["hippocampus_left"] < 0.8 * healthy["hippocampus_left"]
    assert wasted["ventricle_left"] > 1.5 * healthy["ventricle_left"]


def test_no_library_is_heard_or_loaded_outside_the_workers(folder):
    lines = (folder / "said.txt").read_text().splitlines()
    assert all(line.startswith(("Preprocessing: ", "2 of 5 scans pass")) for line in lines), lines


def test_a_moved_folder_resumes_and_redoes_only_what_is_lost(folder, tmp_path):
    out = shutil.copytree(folder / "out", tmp_path / "out")
    written = (out / "manifest.csv").read_text()
    next(out.glob("scans/wasted*/labels.nii.gz")).unlink()
    kept = {file: stamp for file, stamp in stamps(out).items() if "wasted" not in file.parent.name}
    done = preprocess(folder / "m.csv", out, settings=REDUCED)
    assert kept.items() <= stamps(out).items()
    assert Path(rows_of(done.manifest).at["wasted", "labels"]).is_file()
    assert done.manifest.read_text() == written
    assert [failure.split(":")[0] for failure in done.failures] == ["cut", "gone", "flipped"]


def test_preprocessing_the_output_keeps_its_verdicts_and_volumes(folder, tmp_path):
    first = folder / "out" / "manifest.csv"
    pd.testing.assert_frame_equal(rows_of(preprocess(first, tmp_path).manifest), rows_of(first))


def test_other_content_or_settings_never_reuse_old_work(tmp_path):
    image = save_noise(tmp_path / "a.nii")
    manifest = write_rows(tmp_path, subject=["a"], image=[image], space="aligned")
    preprocess(manifest, tmp_path / "out")
    preprocess(manifest, tmp_path / "out", settings=REDUCED)
    save_noise(tmp_path / "a.nii", seed=1)
    preprocess(manifest, tmp_path / "out")
    assert len(list(tmp_path.glob("out/scans/*/result.json"))) == 3


def test_aligned_and_mni_scans_are_checked_and_keep_their_files(tmp_path):
    brain = template().slicer[::2, ::2, ::2]
    brain.to_filename(tmp_path / "mni.nii")
    nib.Nifti1Image(np.roll(brain.dataobj, 8, 1), brain.affine).to_filename(tmp_path / "off.nii")
    images = [
        save_noise(tmp_path / "odd.nii", (8, 9, 2)),
        *(save_noise(tmp_path / name) for name in ("a.nii", "b.nii")),
        *("mni.nii", "off.nii"),
    ]
    spaces = ["aligned"] * 3 + ["mni"] * 2
    manifest = write_rows(tmp_path, subject=list("vwxyz"), image=images, space=spaces)
    rows = rows_of(preprocess(manifest, tmp_path / "out").manifest)
    assert rows["qc"].tolist() == ["fail", "pass", "pass", "pass", "fail"]
    assert "this one has 8x9x2 voxels" in rows.at["v", "qc_reason"]
    assert rows["image"].tolist() == [str(tmp_path / image) for image in images]
    assert rows["space"].tolist() == spaces


def test_a_table_without_images_passes_through(tmp_path):
    manifest = write_rows(tmp_path, subject=["a"], mmse=[28], icv=[1.5e6])
    done = preprocess(manifest, tmp_path / "out")
    assert done.failures == []
    pd.testing.assert_frame_equal(rows_of(done.manifest), rows_of(manifest))
    assert preprocessing_seconds(read_manifest(manifest), REDUCED, None) == 0


def test_no_file_of_the_users_is_overwritten(tmp_path):
    manifest = write_rows(tmp_path, subject=["a"])
    theirs = shutil.copy(manifest, tmp_path / "manifest.csv")
    for source, out, words in [
        (theirs, tmp_path, "its own input"),
        (manifest, tmp_path, "is not from"),
        (manifest, theirs, "Name a folder to write to"),
    ]:
        with pytest.raises(InputError, match=words):
            preprocess(source, out)
    assert sorted(tmp_path.iterdir()) == [manifest, theirs]


def test_the_estimate_follows_the_work(folder):
    rows = read_manifest(folder / "m.csv")
    full, shared, reduced = (
        preprocessing_seconds(rows, settings, jobs)
        for settings, jobs in [(Preprocessing(), 1), (Preprocessing(), 2), (REDUCED, 2)]
    )
    assert full > shared > reduced > 0


def test_the_users_verdicts_overrule_qc_and_survive_reruns(folder, tmp_path):
    out = shutil.copytree(folder / "out", tmp_path / "out")
    verdicts = "Scan;QC;Reason\nFLIPPED;Pass;\nwasted;fail;motion\ncut;pass;\n"
    (out / "qc_overrules.csv").write_text(verdicts)
    with pytest.raises(
        InputError, match=r"overrules flipped, wasted, cut, but manifest\.csv is older"
    ):
        train(out / "manifest.csv", tmp_path / "run")

    for _ in range(2):
        rows = rows_of(preprocess(folder / "m.csv", out, settings=REDUCED).manifest)
        assert rows.loc[["flipped", "wasted", "cut"], "qc"].to_list() == ["pass", "fail", "fail"]
    assert rows.at["flipped", "whole_brain"] > 0
    assert "motion" in rows.at["wasted", "qc_reason"]
    assert "You overruled this" in (out / "qc.html").read_text()
    assert (out / "qc_overrules.csv").read_text() == verdicts

    (out / "qc_overrules.csv").write_text("scan,qc\nnobody,pass\nwasted,\n")
    with pytest.raises(InputError, match=r"(?s)row 2.*no scan 'nobody'.*row 3: wasted needs"):
        preprocess(folder / "m.csv", out, settings=REDUCED)
