"""`predict`: from a raw scan or a manifest to probabilities."""

from collections.abc import Mapping
from pathlib import Path

from keras_ad.cohorts.tables.table import is_table
from keras_ad.errors import InputError
from keras_ad.files import claimed
from keras_ad.imaging.overrules import FILE_NAME
from keras_ad.imaging.scans import files_behind
from keras_ad.runs.receipt import Receipt
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predicted import Predicted
from keras_ad.workflows.preprocess import OUTPUTS_IN_A_PARENT, PREPROCESSED
from keras_ad.workflows.receipts import files_of_manifest


def predict(
    model: str | Path,
    source: str | Path,
    out: str | Path,
    *,
    values: Mapping[str, object] | None = None,
    fold: int | None = None,
    jobs: int | None = None,
) -> Predicted:
    """Prepare scans as a model's own were prepared, and write a row of probabilities for each.

    A scan that fails QC gets a `reason` and no probabilities. The folder `P-details` beside `P.csv`
    gets the QC pictures and, if a manifest has labels, `validation.html`.

    Args:
        model: From `export`; or a run folder.
        source: A NIfTI, MGZ or Analyze file, a DICOM series, or a manifest.
        out: The CSV to write.
        values: For one scan, what is known of the manifest's columns, such as `{"age": 74}`.
        fold: One fold's model, in place of the mean of all.
        jobs: Scans at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the model, the manifest or a value is bad, or `out` is another kind of file.
    """
    stored, source, out = StoredModel.open(model, fold), Path(source), Path(out)
    _check_paths(source, out)
    if not is_table(str(source)):
        files = files_behind([source])
    elif values:
        raise InputError(f"{source} is a manifest, so write the values in its columns.")
    else:
        files = files_of_manifest(source)
    details, values = out.with_name(f"{out.stem}-details"), dict(values or {})
    overrules = details / PREPROCESSED / FILE_NAME
    verdicts = overrules.read_bytes().splitlines()[1:] if overrules.is_file() else []
    asked = [stored.path.resolve(), stored.description, source.resolve(), values, out, verdicts]
    receipt = Receipt(details, Predicted, asked, [*stored.files.values(), *files])
    with claimed(details):
        if predicted := receipt.result():
            return predicted
        from keras_ad.serving.predicting import write_answers

        predicted, is_whole = write_answers(stored, source, values, out, details, jobs)
        if is_whole:  # A failure may be a worker's, and not happen again.
            receipt.keep(predicted, ["validation*", *OUTPUTS_IN_A_PARENT], out)
    return predicted


def _check_paths(source: Path, out: Path) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a scan, a DICOM folder or a manifest.")
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file, such as {out / 'P.csv'}.")
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            if not file.readline(4096).rstrip().endswith(b",reason,notes,model_warning"):
                raise InputError(f"--out {out} is not from `predict`, and is kept. Name another.")
