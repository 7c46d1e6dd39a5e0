"""`export`: from a run to a folder that works without it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from keras_ad.errors import InputError
from keras_ad.files import claimed, file_hash, fingerprint, write_json
from keras_ad.progress import say
from keras_ad.runs.finished import FinishedRun
from keras_ad.serving.anonymous import anonymous
from keras_ad.serving.export_record import (
    CARD,
    LITERT,
    RECORD,
    SAVED_MODEL,
    ExportRecord,
    Quantised,
    file_hashes,
)
from keras_ad.serving.model import StoredModel

FORMATS = ("saved-model", "litert")
NEW, OLD = "new", "old"


@dataclass(frozen=True)
class Exported:
    model: StoredModel
    quantised: Quantised | None
    """If the folder has a LiteRT model."""

    def as_text(self) -> str:
        folder, folds = self.model.path, self.model.description.folds
        which = f"the mean of {len(folds)} folds" if len(folds) > 1 else f"fold {folds[0]}"
        lines = [*self.model.warnings, f"SavedModel, {which}: {folder / SAVED_MODEL}"]
        if self.quantised:
            lines.append(f"LiteRT: {folder / LITERT}")
            lines += [f"  {sentence}" for sentence in self.quantised.sentences()]
        return "\n".join([*lines, f"Model card: {folder / CARD}"])


def export(
    run: str | Path,
    out: str | Path,
    *,
    fold: int | None = None,
    format: str = "saved-model",
    manifest: str | Path | None = None,
) -> Exported:
    """Write a SavedModel that needs only TensorFlow, its model card, and all that `predict` needs.

    The folder appears whole or not at all. If it holds this export already, nothing is done.

    Args:
        run: The `out` of `train` or `run`.
        out: The folder to make.
        fold: One fold's model, in place of the mean of all.
        format: "litert" adds a quantised `model.tflite`, and measures it against the SavedModel.
        manifest: The run's manifest, if it has moved.

    Raises:
        InputError: If the run is unfinished or damaged, or `out` holds something else.
    """
    if format not in FORMATS:
        raise InputError(f"There is no --format {format}. Choose from: {', '.join(FORMATS)}.")
    finished, stored = FinishedRun.read(Path(run)), StoredModel.open(run, fold, manifest)
    description = anonymous(stored.description, sum(finished.metrics["people"].values()))
    model, wants_litert = StoredModel(Path(out), description), format == "litert"
    hashes = [file_hash(file) for file in stored.files.values()]
    # The recipe follows from the models, and earlier exports were hashed without it.
    models = fingerprint(hashes, description.model_dump(mode="json", exclude={"recipe"}))
    target = model.path.resolve()
    beside = target.with_name(f".{target.name}.draft")
    if record := _done(model.path, models, wants_litert):
        say(f"{out} holds this export already.")
        if beside.exists():
            with _workshop(beside):
                pass
        return Exported(model, record.quantised)

    from keras_ad.serving.exporting import litert_trial, write_export

    trial = litert_trial(finished, description, manifest) if wants_litert else None
    with _workshop(beside):
        draft = replace(model, path=beside / NEW)
        quantised = write_export(draft, stored, finished, trial)
        record = ExportRecord(models=models, files=file_hashes(draft.path), quantised=quantised)
        write_json(draft.path / RECORD, record.model_dump())
        # Again, since the folder may have changed meanwhile.
        if not _done(target, models, wants_litert):
            if target.exists():
                target.rename(beside / OLD)
            draft.path.rename(target)
    return Exported(model, quantised)


@contextmanager
def _workshop(folder: Path) -> Iterator[None]:
    """A claimed folder, without what a killed export left in it, that goes again afterwards."""
    with claimed(folder):
        for name in (NEW, OLD):
            shutil.rmtree(folder / name, ignore_errors=True)
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _done(out: Path, models: str, wants_litert: bool) -> ExportRecord | None:
    """Raises unless `out` is this export, or can be replaced with nothing lost."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return None
    record = ExportRecord.read(out)
    if not record or record.models != models:
        what = "an export of other models" if record else "there already, and not an export"
        raise InputError(f"--out {out} is {what}. Name a new folder, or remove it.")
    present = file_hashes(out)
    if record.is_whole(present) and (record.quantised or not wants_litert):
        return record
    if theirs := [name for name, digest in present.items() if record.files.get(name) != digest]:
        raise InputError(
            f"--out {out} must be made anew, but {theirs[0]} was added or changed since the "
            "export. Move it away, or name a new folder."
        )
    return None
