"""All that a run's models need to meet a new scan. It names nobody."""

from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.identity import person_key
from keras_ad.errors import InputError
from keras_ad.files import fingerprint, write_json
from keras_ad.runs.records import read_record
from keras_ad.settings.networks import NETWORKS, Kind
from keras_ad.settings.people import People
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.settings.training import Features, Recipe

FORMAT_VERSION = 1
FILE = "description.json"


class Usual(BaseModel):
    """A feature among the training people."""

    lowest: float
    highest: float
    ever_missing: bool


class Norm(BaseModel):
    """A volume among the training people of the first class, in mm3."""

    mean: float
    sd: float
    people: int


class Images(BaseModel):
    space: str
    column: str
    """`image`, or `image_affine`."""
    preprocessed_here: bool
    layout: dict[str, Any]
    """With every region that a fold uses."""
    fold_regions: dict[int, list[int]]
    """Each fold's places in the layout. Slices have none."""


class Description(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str
    recipe: Recipe = "paper"
    folds: tuple[int, ...]
    classes: tuple[str, ...]
    labelling: People
    images: Images | None
    preprocess: Preprocessing
    features: dict[str, list[str]]
    """The columns of each tabular input, in the order in which the model takes them."""
    encoding: Features
    usual: dict[str, Usual]
    stand_ins: dict[str, float] = {}
    """For models that have a random token for these features when missing: the training means."""
    volumes_source: str | None
    icv_source: str | None
    controls: dict[str, Norm]
    cohorts: tuple[str, ...]
    synthetic: bool
    leaks: list[str]
    salt: str
    seen: dict[str, list[int]]
    """The folds that trained or validated on a person or an image, by its `key`."""

    @property
    def kind(self) -> Kind:
        return NETWORKS[self.model]

    @property
    def volume_features(self) -> list[str]:
        among_clinical = [name for name in self.features.get("clinical", ()) if name in VOLUMES]
        return [*self.features.get("volumes", ()), *among_clinical]

    def regions(self, fold: int) -> list[int]:
        return self.images.fold_regions.get(fold, []) if self.images else []

    def has_seen(self, rows: pd.DataFrame) -> pd.Series:
        """By ID, in any spelling, or by the voxels of the image."""
        return hidden_keys(rows, self.salt).isin(list(self.seen)).any(axis=1)

    def only(self, fold: int) -> Self:
        if fold not in self.folds:
            raise InputError(
                f"--fold {fold}: the model has only {', '.join(map(str, self.folds))}. Choose one."
            )
        seen = {key: [fold] for key, folds in self.seen.items() if fold in folds}
        return self.model_copy(update={"folds": (fold,), "seen": seen})

    @classmethod
    def read(cls, folder: Path) -> Self:
        description = read_record(cls, folder / FILE, "Copy it again, or upgrade.")
        if description.model not in NETWORKS:
            raise InputError(
                f"{folder / FILE} is from a later keras-ad, which has the network "
                f"{description.model}. Upgrade keras-ad."
            )
        return description

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump(mode="json"))


def hidden_keys(rows: pd.DataFrame, salt: str) -> pd.DataFrame:
    """Salted hashes of each row's person and image."""
    keys = rows.reindex(columns=["voxel_hash"]).assign(person=person_key(rows["subject"]))
    return keys.map(lambda key: fingerprint(salt, key), na_action="ignore")
