"""From a finished run back to the plan that it was trained on."""

from pathlib import Path

import pandas as pd

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan, prepare_run
from keras_ad.errors import InputError
from keras_ad.runs.finished import FinishedRun, read_predictions
from keras_ad.workflows.pending import Listing


def restored_plan(run: FinishedRun, manifest: str | Path | None, store: CropStore) -> Plan:
    """The people, folds and inputs that a run was trained on."""
    path = Path(manifest or run.config.manifest)
    if not path.is_file():
        raise InputError(f"{path}: the run's manifest is not there. Name it with --manifest.")
    listing = Listing.read(path)
    # The run's own folds first: it may have parted two people who are now known to be one.
    for splits in (_saved_splits(run), None):
        plan = prepare_run(listing.rows, listing.completed(run.config.settings), store, splits)
        if plan.fingerprint() == run.config.data_fingerprint:
            return plan
    raise InputError(
        *plan.failures,
        f"{path}: its people, values or images are not those that {run.folder.path} was "
        "trained on. Name the run's own manifest with --manifest, or train anew.",
    )


def _saved_splits(run: FinishedRun) -> pd.DataFrame | None:
    try:
        splits = read_predictions(run.folder.splits)
    except (OSError, ValueError):
        return None
    return splits if "fold" in splits else None
