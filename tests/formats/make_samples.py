"""Write a sample of each stored folder, from invented people, into one archive.

    PYTHONPATH=CHECKOUT python tests/formats/make_samples.py NAME.tar.xz

The samples are written by the keras-ad in CHECKOUT. When a format's version is raised, add an
archive, and keep the earlier ones.
"""

import os
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd
import tomli_w
from fastapi.testclient import TestClient

import keras_ad
from keras_ad.serving.app.api import create_app
from keras_ad.serving.app.identity import model_fingerprint
from keras_ad.serving.app.limits import Limits
from keras_ad.serving.app.line import Line
from keras_ad.serving.app.store import Store
from keras_ad.serving.model import StoredModel

PLACE = "/SAMPLES"
PEOPLE = 16
BLOCKS = {"width": 8, "depth": 1, "heads": 2, "mlp_width": 8}
MULTI_ROI = {
    "regions": {"shape": [4, 4, 4]},
    "network": BLOCKS | {"head_widths": [4]},
    "split": {"folds": 2},
    "training": {"epochs": 2, "learning_rate": 0.01, "precision": "float32"},
    "search": {"share": 0.5, "refine": False},
}
VI_ADIM = {
    "people": {"task": "ad-vs-cn"},
    "slices": {"size": 16, "count": 2},
    "network": BLOCKS | {"patch": 8, "weights": "random"},
    "first_stage": {"depth": 0},
    "training": {"precision": "float32"},
}
# All of these are made again from what is kept.
LEFT_OUT = ("*.html", "*.pdf", "crops", ".lock", "study/*.png")


def write_people() -> None:
    Path("scans").mkdir()
    numbers, randomness = np.arange(PEOPLE), np.random.default_rng(0)
    rows = pd.DataFrame({"subject": [f"P{number:02}" for number in numbers], "cdr": numbers % 2})
    rows = rows.assign(age=60 + numbers, sex=["F", "F", "M", "M"] * 4, mmse=29 - numbers % 5)
    rows = rows.assign(
        cohort="synthetic", space="aligned", image="scans/" + rows["subject"] + ".nii"
    )
    for image in rows["image"]:
        nib.Nifti1Image(
            randomness.integers(9, size=(8, 8, 8), dtype="uint8"), np.eye(4)
        ).to_filename(image)
    rows.to_csv("people.csv", index=False)


def write_case() -> None:
    model = StoredModel.open(Path("model").absolute())
    with Store(Path("cases"), model_fingerprint(model)) as store, Line(model, store, 0.1) as line:
        client = TestClient(create_app(model, store, Limits(), 0.1, None), "http://127.0.0.1")
        parts = [("files", ("T1.nii", Path("scans/P00.nii").read_bytes())), ("age", (None, "60"))]
        case = client.post("/api/cases", files=parts).raise_for_status().json()["id"]
        line.finish_all()
        store.update(case, review={"decision": "CN", "reviewed": "2000-01-01T00:00:00Z"})


def write_samples() -> None:
    write_people()
    Path("multi_roi.toml").write_text(tomli_w.dumps(MULTI_ROI))
    Path("vi_adim.toml").write_text(tomli_w.dumps(VI_ADIM))
    settings = keras_ad.load_settings("multi_roi.toml")
    keras_ad.run("people.csv", "run", settings=settings, jobs=1)
    keras_ad.tune("people.csv", "search", settings=settings, jobs=1)
    keras_ad.export("run", "model")
    keras_ad.predict("model", "people.csv", "predicted.csv", jobs=1)
    write_case()
    script = Path(keras_ad.__file__).parents[1] / "experiments/vi_adim/figure4_confusion.py"
    words = shlex.split("people.csv --out study --scale smoke --config vi_adim.toml --jobs 1")
    subprocess.run([sys.executable, script, *words], check=True)


def pack(folder: Path, archive: Path) -> None:
    def kept(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        name = Path(member.name)
        if any(map(name.match, (*LEFT_OUT, "predicted-details"))):
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    for file in (*folder.rglob("*.json"), *folder.rglob("*.csv")):
        file.write_bytes(file.read_bytes().replace(bytes(folder), PLACE.encode()))
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(folder, ".", filter=kept)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_samples()
        pack(Path(scratch).resolve(), target)
