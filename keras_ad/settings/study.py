"""All the settings of a run, and how a file and the command line fill them in."""

import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from keras_ad.errors import InputError
from keras_ad.settings.base import Section, in_words
from keras_ad.settings.people import People
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.settings.regions import Regions
from keras_ad.settings.search import Search
from keras_ad.settings.training import (
    MODALITIES,
    Features,
    Modality,
    Network,
    NetworkName,
    Recipe,
    Splitting,
    Training,
)


class Settings(Section):
    """Everything that decides a result. The defaults are the multi-ROI paper's."""

    model: NetworkName = "multi-roi"
    recipe: Recipe = "paper"
    inputs: tuple[Modality, ...] | None = Field(default=None, min_length=1)
    """By default, all that the manifest has."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    people: People = People()
    preprocess: Preprocessing = Preprocessing()
    regions: Regions = Regions()
    features: Features = Features()
    split: Splitting = Splitting()
    network: Network = Network()
    training: Training = Training()
    search: Search = Search()

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with changes such as `{"training.epochs": 20}`."""
        tree = self.model_dump()
        for name, value in changes.items():
            _group_of(name, tree)[name.rpartition(".")[2]] = value
        return _validated(tree)

    def not_default(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def tubelet_grid(self) -> list[int]:
        """How many tubelets fit along each axis of a crop."""
        sizes = zip(self.regions.shape, self.network.tubelet, strict=True)
        return [crop // tubelet for crop, tubelet in sizes]

    @field_validator("inputs", mode="before")
    @classmethod
    def _from_a_list_in_words(cls, inputs: object) -> object:
        return in_words(inputs)

    @field_validator("inputs")
    @classmethod
    def _in_one_order(cls, inputs: tuple[Modality, ...] | None) -> tuple[Modality, ...] | None:
        return inputs and tuple(name for name in MODALITIES if name in inputs)


def load_settings(
    config: str | Path | None = None, changes: Mapping[str, Any] | None = None
) -> Settings:
    """The defaults, then a TOML file, then changes such as `{"training.epochs": 20}`.

    Raises:
        InputError: Naming every unknown setting and impossible value.
    """
    return settings_over({}, config, changes or {})


def settings_over(
    defaults: Mapping[str, Any], config: str | Path | None, changes: Mapping[str, Any]
) -> Settings:
    """As `load_settings`, with other defaults for some keys."""
    tree = _read(Path(config)) if config else {}
    for name, value in changes.items():
        _group_of(name, tree)[name.rpartition(".")[2]] = value
    for name, value in defaults.items():
        _group_of(name, tree).setdefault(name.rpartition(".")[2], value)
    return _validated(tree)


def differences(before: Settings, now: Settings) -> list[str]:
    old, new = flattened(before), flattened(now)
    return [f"{key} was {old[key]}, not {new[key]}" for key in new if old[key] != new[key]]


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` texts. A value is TOML or, failing that, plain text."""
    changes = {}
    for assignment in assignments:
        name, equals, text = map(str.strip, assignment.partition("="))
        if not equals:
            raise InputError(f"--set {assignment}: write key=value, such as training.epochs=20.")
        try:
            changes[name] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[name] = text
    return changes


def flattened(section: BaseModel, prefix: str = "") -> dict[str, Any]:
    """Each setting under the name that `--set` knows it by."""
    values = section.model_dump(mode="json")
    flat: dict[str, Any] = {}
    for name, value in section:
        if isinstance(value, BaseModel):
            flat |= flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = values[name]
    return flat


def _group_of(name: str, tree: dict[str, Any]) -> dict[str, Any]:
    for section in name.split(".")[:-1]:
        tree = tree.setdefault(section, {})
        if not isinstance(tree, dict):
            raise InputError(f"Setting {name}: {section} is a value, not a group of settings.")
    return tree


def _validated(tree: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise InputError(*map(_explained, error.errors())) from error


def _read(path: Path) -> dict[str, Any]:
    try:
        tree = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path given to --config.") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}. Correct it: settings are TOML, in UTF-8.") from error
    regions = tree.get("regions")
    if isinstance(regions, dict) and isinstance(regions.get("label_image"), str):
        regions["label_image"] = path.absolute().parent / regions["label_image"]
    return tree


def _explained(error: ErrorDetails) -> str:
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        known = flattened(Settings())
        same_ending = [setting for setting in known if setting.endswith(f".{error['loc'][-1]}")]
        (nearest, *_) = same_ending or get_close_matches(name, known, cutoff=0)
        return f"There is no setting {name}. Did you mean {nearest}?"
    if error["type"] == "value_error":
        return f"Setting {name}: {error['ctx']['error']}."
    return f"Setting {name} cannot be {error['input']!r}. {error['msg']}."
