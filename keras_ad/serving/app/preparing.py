"""What the worker without Keras does before the model is asked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from keras_ad.imaging.scan_folders import PREVIEW
from keras_ad.quiet import silenced
from keras_ad.runs.description import Description
from keras_ad.serving.app.folder import QC_PICTURE, CaseFolder
from keras_ad.serving.app.form import case_row
from keras_ad.serving.app.records import Case
from keras_ad.serving.cases import Cases, prepare_cases
from keras_ad.workflows.preprocess import PREPROCESSED


def prepare(case: Case, model: Description, folder: CaseFolder) -> Cases:
    scan = folder.upload / case.scan if case.scan else None
    row = case_row(scan, case.values | {"subject": case.subject}, model)
    with working_in(folder):
        prepared = prepare_cases(row, model, folder.work, jobs=1)
    for preview in (folder.work / PREPROCESSED).glob(f"scans/*/{PREVIEW}"):
        shutil.copyfile(preview, folder.pictures / QC_PICTURE)
    return prepared


@contextmanager
def working_in(folder: CaseFolder) -> Iterator[None]:
    """Temporary files go with the case, or a worker that is stopped would leave a scan behind."""
    for needed in (folder.work, folder.pictures):
        needed.mkdir(exist_ok=True)
    usual = tempfile.gettempdir()
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder.work)
    try:
        with silenced():
            yield
    finally:
        os.environ["TMPDIR"] = tempfile.tempdir = usual
