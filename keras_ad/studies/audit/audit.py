"""`audit`: every check of one result, as a page and as `audit.json`."""

from collections.abc import Sequence
from pathlib import Path

from keras_ad.errors import InputError
from keras_ad.files import claimed, make_folder
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.folder import RunFolder
from keras_ad.studies.audit.audited import Audited
from keras_ad.workflows.receipts import receipt_on_run


def audit(
    source: str | Path,
    *,
    quick: bool = False,
    manifest: str | Path | None = None,
    splits: str | Path | None = None,
    predictions: str | Path | None = None,
    features: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Audited:
    """Check a result for leaks, confounds and overclaims, and write `audit.json` and `audit.html`.

    A run is also trained again in a few other ways, in its folder `audit/`. Their cost is stated
    first, and a second call trains only what is missing.

    Args:
        source: A finished run. Or, for other software's result, a manifest, or a folder with
            `manifest.csv`, `splits.csv` and `predictions.csv`.
        quick: Leave out the checks that train or run the network.
        manifest: Where a run's manifest is now, if it has moved.
        splits: Other software: who was trained on and tested, unless the manifest says so.
        predictions: Other software: the probabilities, unless the manifest has them.
        features: Other software: the manifest's columns that the model saw; by default any may be.
        out: The folder for the page and the record; by default `source`, if that is a folder.
        jobs: Folds or images at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If a file cannot be read, the run is not finished, or an option is for the
            other kind of source.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a run folder, or a manifest.")
    if not (out or source.is_dir()):
        raise InputError(f"{source} is a file, so name a folder for the audit with --out.")
    folder = Path(out or source)
    if not _is_a_run(source):
        from keras_ad.studies.audit.auditing import of_other_software

        return of_other_software(source, manifest, splits, predictions, features, folder, jobs)
    foreign = {"--splits": splits, "--predictions": predictions, "--features": features}
    if given := [option for option, value in foreign.items() if value is not None]:
        raise InputError(
            f"{source} is a run, which has its own {' and '.join(given)}. Leave that out, or name "
            "a manifest in place of the run."
        )
    run = FinishedRun.read(source)
    receipt = receipt_on_run(Audited, run, manifest, folder, quick)
    with claimed(source):
        if audited := receipt.result():
            return audited
        from keras_ad.studies.audit.auditing import of_run

        make_folder(folder)
        audited = of_run(run, manifest, quick, folder, jobs)
        if not audited.failures:
            receipt.keep(audited, ["audit.*"])
    return audited


def _is_a_run(source: Path) -> bool:
    """Other software writes a `config.json` too."""
    config = RunFolder(source).config
    return config.is_file() and b'"data_fingerprint"' in config.read_bytes()
