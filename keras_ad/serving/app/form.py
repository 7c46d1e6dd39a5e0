"""What a model asks about a case, and the manifest's row that the replies make."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.tables.cells import Choice, Quantity
from keras_ad.errors import InputError
from keras_ad.imaging.boxes import Grid
from keras_ad.reports.cells import spelled
from keras_ad.runs.description import Description
from keras_ad.serving.app.records import Record
from keras_ad.serving.cases import measures_volumes
from keras_ad.serving.values import model_features, scan_row

Need = Literal["required", "optional", "unused"]


class Question(Record):
    name: str
    """Of the field in an upload."""
    label: str
    group: Literal["clinical", "volumes", "scan"]
    hint: str = ""
    choices: tuple[str, ...] = ()
    """Empty for a number."""


SPACE = Question(
    name="space",
    label="Space",
    group="scan",
    hint="native by default; mni for a stripped brain that is aligned already",
    choices=("native", "mni"),
)


def scan_need(model: Description) -> Need:
    if model.images:
        return "optional" if model.kind.is_multimodal_2d and model.features else "required"
    return "optional" if measures_volumes(model) else "unused"


def takes_pictures(model: Description) -> bool:
    return model.images is not None and model.images.layout["source"] == "files"


def required_grid(model: Description) -> str | None:
    """Of a model that was trained on aligned volumes, and so cannot take a raw scan."""
    if not model.images or model.images.space != "aligned" or takes_pictures(model):
        return None
    return str(Grid.model_validate(model.images.layout["grid"]))


def questions(model: Description) -> list[Question]:
    words: dict[str, list[str]] = {}
    for feature in model.features.get("clinical", ()):
        name, _, word = feature.partition("=")
        words.setdefault(name, []).extend(filter(None, [word]))
    return [
        *(_question(name, "clinical", choices) for name, choices in words.items()),
        *(_question(name, "volumes", []) for name in _volumes_to_type(model)),
        *[SPACE] * (model.images is not None and model.images.space == "mni"),
    ]


def case_row(scan: Path | None, values: Mapping[str, str], model: Description) -> pd.DataFrame:
    """Raises `InputError` for whatever is wrong with the values."""
    # Of the manifest's other columns, `qc` would let a scan skip its check.
    asked = ["subject", *(question.name for question in questions(model))]
    if unknown := [name for name in values if name not in asked]:
        raise InputError(
            *(f"This model takes no value called {name}." for name in unknown),
            advice=f"It takes: {', '.join(asked)}.",
        )
    if not scan and scan_need(model) == "required":
        raise InputError("This model needs a scan. Choose its file or files.")
    if not scan and not values.keys() - {"subject", SPACE.name}:
        raise InputError("There is nothing to go on. Give at least one value.")
    given: dict[str, object] = dict(values)
    if given.keys() & set(_volumes_to_type(model)):
        given["volumes_source"] = model.volumes_source
    row = scan_row(scan or Path(), given, model)
    model_features(row, model)
    return row if scan else row.drop(columns="image")


def _volumes_to_type(model: Description) -> list[str]:
    """Those that other software measured, so that they cannot be had from the scan."""
    if "volumes" not in model.features or measures_volumes(model):
        return []
    return list(dict.fromkeys(model.features["volumes"] + ["icv"] * model.encoding.divide_by_icv))


def _question(name: str, group: Literal["clinical", "volumes"], words: list[str]) -> Question:
    label = "APOE" if name == "apoe" else spelled(name)
    match KINDS.get(name):
        case Quantity(lowest, highest, unit):
            hint = unit if group == "volumes" else f"{lowest:g} to {highest:g} {unit}"
            return Question(name=name, label=label, group=group, hint=hint)
        case Choice(spellings) if not words:
            words = list(spellings)
    return Question(name=name, label=label, group=group, choices=tuple(words))
