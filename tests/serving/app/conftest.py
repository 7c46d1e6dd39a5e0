from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from keras_ad.imaging import scan_job
from keras_ad.serving.app.api import create_app
from keras_ad.serving.app.identity import model_fingerprint
from keras_ad.serving.app.limits import Limits
from keras_ad.serving.app.line import Line
from keras_ad.serving.app.store import Store
from keras_ad.serving.model import StoredModel


@dataclass
class Served:
    """A server without a socket. Its cases wait until `finished` is called."""

    app: object
    store: Store
    line: Line
    stop: object

    def __post_init__(self):
        self.client = TestClient(self.app, "http://127.0.0.1:8000")

    def send(self, files=None, **values):
        parts = [("files", file) for file in (files or {}).items()]
        parts += [(name, (None, str(value))) for name, value in values.items()]
        return self.client.post("/api/cases", files=parts)

    def accepted(self, files=None, **values):
        response = self.send(files, **values)
        assert response.status_code == 202, response.text
        return f"/api/cases/{response.json()['id']}"

    def finished(self, files=None, **values):
        url = self.accepted(files, **values)
        self.line.finish_all()
        return self.client.get(url).json()

    def files(self):
        return sorted(file.name for file in (self.store.path / "cases").rglob("*"))


@pytest.fixture
def start(here, tmp_path, monkeypatch):
    """Serves a run from `tmp_path / "cases"`, with all work in this process."""

    def started(run, threshold=0.8, token=None, fold=None, **limits):
        here()
        model, stack = StoredModel.open(run, fold), stacks.enter_context(ExitStack())
        store = stack.enter_context(Store(tmp_path / "cases", model_fingerprint(model)))
        line = stack.enter_context(Line(model, store, threshold))
        app = create_app(model, store, Limits(**limits), threshold, token)
        return Served(app, store, line, stack.close)

    def quick_check(scan, _):
        is_noise = np.asarray(scan.dataobj).std() > 1000
        return scan_job.ScanResult("It is noise." if is_noise else None), scan_job.plain_preview(
            scan
        )

    monkeypatch.setattr(scan_job, "_check_mni", quick_check)
    with ExitStack() as stacks:
        yield started


@pytest.fixture(scope="session")
def run(untrained_run):
    return untrained_run("multi-roi")


@pytest.fixture(scope="session")
def brain(cohort):
    """The file of a brain in MNI space."""
    return cohort.parent / pd.read_csv(cohort)["image"][1]


@pytest.fixture(scope="session")
def scan(brain):
    return {"T1.nii.gz": brain.read_bytes()}
