"""The work behind `export`. Its libraries take seconds to load."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from keras_ad.data.crops import CropStore
from keras_ad.errors import InputError
from keras_ad.files import write_text
from keras_ad.jobs import Failure, run_jobs
from keras_ad.progress import say
from keras_ad.quiet import silenced
from keras_ad.runs.description import Description
from keras_ad.runs.finished import FinishedRun
from keras_ad.serving.card import model_card
from keras_ad.serving.export_record import CARD, LITERT, SAVED_MODEL, Quantised
from keras_ad.serving.model import StoredModel
from keras_ad.serving.signature import Arrays, invented_inputs, own_inputs
from keras_ad.workflows.restoring import restored_plan

EXAMPLES_COMPARED = 32


@dataclass(frozen=True)
class Trial:
    """What the LiteRT model is measured on."""

    inputs: Arrays
    is_real: bool


def litert_trial(run: FinishedRun, description: Description, manifest: str | Path | None) -> Trial:
    try:
        plan = restored_plan(run, manifest, CropStore(run.folder.crops, jobs=None))
    except InputError as error:
        if manifest:
            raise
        say(f"{error.problems[-1]} Without it, LiteRT is measured on invented inputs.")
        return Trial(invented_inputs(description, EXAMPLES_COMPARED), is_real=False)
    return Trial(own_inputs(plan, description, EXAMPLES_COMPARED), is_real=True)


def write_export(
    draft: StoredModel, stored: StoredModel, run: FinishedRun, trial: Trial | None
) -> Quantised | None:
    say(f"Exporting {stored.path}" + ", then converting it for LiteRT" * bool(trial) + ".")
    draft.description.write(draft.path)
    for fold, file in draft.files.items():
        file.parent.mkdir()
        shutil.copyfile(stored.files[fold], file)
    ((_, outcome),) = run_jobs(partial(_convert, trial, draft.path), [stored], jobs=1)
    if isinstance(outcome, Failure):
        raise InputError(f"Nothing was exported. {outcome.reason}")
    write_text(draft.path / CARD, model_card(draft, run, outcome))
    return outcome


def _convert(trial: Trial | None, folder: Path, model: StoredModel) -> Quantised | None:
    with silenced():
        from keras_ad.serving.saved_model import Folds, write_saved_model

        folds = Folds(model)
        write_saved_model(folds, folder / SAVED_MODEL)
        if not trial:
            return None
        from keras_ad.serving.litert import compare, write_litert

        write_litert(folds, folder / LITERT)
        del folds
        return compare(folder / LITERT, folder / SAVED_MODEL, trial.inputs, trial.is_real)
