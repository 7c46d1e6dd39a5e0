"""From a finished run back to the plan that it was trained on."""

from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.runs.finished import FinishedRun
from keras_ad.workflows.pending import Listing


def restored_plan(run: FinishedRun, manifest: str | Path | None, store: CropStore) -> Plan:
    """The people, folds and inputs that a run was trained on."""
    path = Path(manifest or run.config.manifest)
    if not path.is_file():
        raise InputError(f"{path}: the run's manifest is not there. Name it with --manifest.")
    plan = Listing.read(path).plan(run.config.settings, store)
    if plan.fingerprint() != run.config.data_fingerprint:
        raise InputError(
            *plan.failures,
            f"{path}: its people, values or images are not those that {run.folder.path} was "
            "trained on. Name the run's own manifest with --manifest, or train anew.",
        )
    return plan
