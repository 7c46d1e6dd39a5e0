"""A model on disk: an export, or the folds of a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from keras_ad.data.layout import Layout
from keras_ad.errors import InputError
from keras_ad.reports.stamps import SYNTHETIC
from keras_ad.runs.description import FILE, Description
from keras_ad.runs.finished import FinishedRun
from keras_ad.runs.folder import RunFolder

RESEARCH_ONLY = "For research only: this is no diagnosis."


@dataclass(frozen=True)
class StoredModel:
    path: Path
    description: Description

    @classmethod
    def open(
        cls, path: str | Path, fold: int | None = None, manifest: str | Path | None = None
    ) -> Self:
        """With `fold`, only that one. A run without a description needs its `manifest` for one."""
        folder = RunFolder(Path(path))
        if folder.config.is_file():
            description = _of_run(FinishedRun.read(folder.path), manifest)
        elif (folder.path / FILE).is_file():
            description = Description.read(folder.path)
        else:
            raise InputError(
                f"{path}: not a model. Name the --out folder of `export`, `train` or `run`."
            )
        model = cls(folder.path, description if fold is None else description.only(fold))
        if gone := [file for file in model.files.values() if not file.is_file()]:
            raise InputError(*(f"{file} is gone. Restore it, or train again." for file in gone))
        return model

    @property
    def files(self) -> dict[int, Path]:
        """An export lays its folds out as a run does."""
        return {fold: RunFolder(self.path).fold(fold).model for fold in self.description.folds}

    @property
    def warnings(self) -> list[str]:
        """What must go wherever its answers go."""
        description = self.description
        leaks = [f"In its training: {leak}" for leak in description.leaks]
        return [RESEARCH_ONLY, *[SYNTHETIC] * description.synthetic, *leaks]


def layout_of(description: Description) -> Layout | None:
    return Layout.model_validate(description.images.layout) if description.images else None


def _of_run(run: FinishedRun, manifest: str | Path | None) -> Description:
    if (run.folder.path / FILE).is_file():
        return Description.read(run.folder.path)
    # These take seconds to load, and only a run of the first release needs them.
    from keras_ad.data.crops import CropStore
    from keras_ad.workflows.describing import describe
    from keras_ad.workflows.restoring import restored_plan

    plan = restored_plan(run, manifest, CropStore(run.folder.crops, jobs=None))
    description = describe(plan, run.config, run.folder, Path(manifest or run.config.manifest))
    description.write(run.folder.path)
    return description
